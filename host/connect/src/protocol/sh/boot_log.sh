# Answers with the end of what cloud-init and its scripts have printed.
part; printf ok >&2
part; privileged tail -n 30 /var/log/cloud-init-output.log >&2
finish
