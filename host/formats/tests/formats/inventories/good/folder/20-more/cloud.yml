site:
  children:
    web:
  vars:
    tier: site
