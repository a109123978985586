in_group_file: site
site_only: yes
