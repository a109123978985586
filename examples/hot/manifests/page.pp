# Heat's inputs are facts, and an output is a file.
$root = '/srv/site'

file { "${root}/index.html":
  content => "${facts['greeting']}\n",
  owner   => 'site',
}

file { "${facts['heat_outputs_path']}.root":
  content => $root,
}
