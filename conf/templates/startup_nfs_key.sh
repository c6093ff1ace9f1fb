# shellcheck shell=sh disable=SC2034,SC2154

# SOURCE NAME
fetch_key() {
    mount_storage nfs ro,soft "$1" "$run/export" || return 1
    install -m 400 "$run/export/$2" "$run/key"
    status=$?
    umount "$run/export"
    cause="cannot read $2 in $1; export it with no_root_squash"
    [ "$status" = 0 ] && install_key
}
