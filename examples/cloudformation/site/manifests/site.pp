file { '/etc/motd':
  content => "This is a ${facts['role']} node of the stack ${facts['stack']}.\n",
}
