in_group_file: web
on_line: web
ansible_port: 22
ansible_group_priority: 5
