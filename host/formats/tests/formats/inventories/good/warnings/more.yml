ansible_user: deploy
web:
  host:
    web1:
