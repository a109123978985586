//! The keys of a cloud-config, from the schemas of cloud-init 22.4 to 25.1 and of coreos-cloudinit.

use mortise_sdk::Finding;

const TOP: &str = "allow_public_ssh_keys ansible apk_repos apt apt_ftp_proxy apt_http_proxy \
    apt_https_proxy apt_mirror apt_pipelining apt_preserve_sources_list apt_proxy \
    apt_reboot_if_required apt_sources apt_update apt_upgrade authkey_hash autoinstall bootcmd \
    byobu_by_default ca-certs ca_certs chef chpasswd cloud_config_modules cloud_final_modules \
    cloud_init_modules coreos create_hostname_file datasource datasource_list debconf_selections \
    def_log_file device_aliases disable_ec2_metadata disable_root disable_root_opts disk_setup \
    drivers fan final_message fqdn fs_setup groups growpart grub-dpkg grub_dpkg hostname keyboard \
    landscape launch-index locale locale_configfile log_cfgs lxd manage_etc_hosts \
    manage_resolv_conf manual_cache_clean mcollective merge_how merge_type migrate \
    mount_default_fields mounts network no_ssh_fingerprints ntp output package_reboot_if_required \
    package_update package_upgrade packages password phone_home power_state \
    prefer_fqdn_over_hostname preserve_hostname puppet rancher random_seed repo_releasever \
    repo_update repo_upgrade repo_upgrade_exclude reporting resize_rootfs resolv_conf \
    rh_subscription rpi rsyslog runcmd salt_minion snap spacewalk ssh ssh_authorized_keys \
    ssh_deletekeys ssh_fp_console_blacklist ssh_genkeytypes ssh_import_id \
    ssh_key_console_blacklist ssh_keys ssh_publish_hostkeys ssh_pwauth ssh_quiet_keygen swap \
    syslog_fix_perms system_info timezone ubuntu_advantage ubuntu_pro updates user users \
    vendor_data version wireguard write_files yum_repo_dir yum_repos zypper";
const FILE: &str = "append content defer encoding owner path permissions source";
const USER: &str = "create_groups doas expiredate gecos groups hashed_passwd homedir inactive \
    lock_passwd name no_create_home no_log_init no_user_group passwd plain_text_passwd \
    primary_group selinux_user shell snapuser ssh_authorized_keys ssh_import_id ssh_redirect_user \
    sudo system uid";
const COREOS: &str = "etcd etcd2 flannel fleet locksmith oem units update";

/// A key that is nearly one that counts at this place. `outer` has the keys that lead there, lists
/// left out. Images add modules of their own, so a key that is like none is left alone.
pub fn misspelt(outer: &[&str], key: &str, is_coreos: bool) -> Option<Finding> {
    let known = match outer {
        [] => TOP,
        ["write_files" | "write-files"] => FILE,
        ["users"] => USER,
        ["coreos"] => COREOS,
        _ => return None,
    };
    // coreos-cloudinit takes `-` for `_` anywhere, and cloud-init does in a user.
    let plain =
        if is_coreos || outer == ["users"] { key.replace('-', "_") } else { key.to_owned() };
    let known = known.split_whitespace();
    if known.clone().any(|it| it == key || it == plain) || !key.is_ascii() {
        return None;
    }
    let (lower, allowed) =
        (key.to_lowercase().replace('-', "_"), if key.len() > 6 { 2 } else { 1 });
    let distances = known.map(|it| (strsim::osa_distance(&lower, it), it));
    let (_, near) = distances.filter(|(it, _)| *it <= allowed && key.len() > 3).min()?;
    let message = format!("cloud-init knows no `{key}`, and passes over it with no error");
    Some(Finding::warning("unknown-setting", message).help(format!("did you mean `{near}`?")))
}

pub fn is_top_level(key: &str) -> bool {
    TOP.split_whitespace().any(|it| it == key.replace('-', "_"))
}
