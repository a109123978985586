delete() { "$@" rm -rf "$folder" "$jobs" </dev/null; }

# Jobs may have left folders that are read-only, or that belong to another user.
delete 2>/dev/null || {
    chmod -R u+rwx "$folder" 2>/dev/null
    delete || delete sudo -n || refuse remove
}
reply ok
