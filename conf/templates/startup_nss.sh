# shellcheck shell=sh disable=SC2034,SC2154

# SPOOL_DIR
set_up_nss() {
    cause="the image has no libnss_slurm.so.2; add it, or remove nss_slurm"
    ldconfig -p | grep -q libnss_slurm.so.2 || return 1
    cause="cannot write /etc/nsswitch.conf"
    printf 'NodeName=%s\nSlurmdSpoolDir=%s\n' "$node" "$1" | rewrite /etc/nss_slurm.conf &&
        sed -E '/slurm/!s/^(passwd|group):/& slurm/' /etc/nsswitch.conf | rewrite /etc/nsswitch.conf
}
