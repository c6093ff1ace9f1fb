# shellcheck shell=sh disable=SC2034,SC2154

mount_once() {
    said=$(timeout 60 mount -t "$1" -o "$2" "$3" "$4" 2>&1) && return
    cause="cannot mount $3 on $4: ${said:-no answer}"
    sleep 1
    return 1
}

# TYPE OPTIONS SOURCE PATH. Without it, jobs would write to the boot disk.
mount_storage() {
    mountpoint -q "$4" || { mkdir -p "$4" && keep_trying mount_once "$@"; }
}

mount_if_there() {
    mountpoint -q "$4" || { mkdir -p "$4" && mount_once "$@"; } || echo "going on, though it $cause"
}
