# PostgreSQL with one database, which its owner reaches from the addresses in the fact `clients`.
#
# @param owner The name of the role and of its database.
# @param password The role's password.
# @param version The major version of the distribution's package.
class database (
  Pattern[/\A[a-z_]+\z/] $owner,
  Sensitive[String[1]] $password,
  Integer $version,
) {
  $settings = "/etc/postgresql/${version}/main"
  $control = "/usr/bin/pg_ctlcluster ${version} main"
  $clients = $facts['clients'].map |$address| { "host ${owner} ${owner} ${address}/32 scram-sha-256\n" }
  $quoted = $password.unwrap.regsubst("'", "''", 'G')

  Exec { path => '/usr/bin:/bin' }
  File { owner => 'postgres', group => 'postgres', mode => '0600' }

  package { "postgresql-${version}": ensure => installed }
  -> exec { "pg_createcluster ${version} main": creates => $settings }
  -> file {
    "${settings}/conf.d/listen.conf":
      content => "listen_addresses = '${facts['private_ip']}'\n";
    "${settings}/pg_hba.conf":
      content => "local all postgres peer\n${clients.join}";
  }
  ~> service { 'postgresql':
    ensure   => running,
    provider => base,
    start    => "${control} start",
    stop     => "${control} stop",
    status   => "${control} status",
  }
  -> exec { "createuser ${owner} && createdb --owner ${owner} ${owner}":
    user   => 'postgres',
    unless => "psql --dbname ${owner} --command ''",
  }
  # In a file, so that the password is in no command line.
  -> file { "${settings}/password.sql":
    content => Sensitive("ALTER ROLE ${owner} PASSWORD '${quoted}';\n"),
  }
  ~> exec { "psql --set ON_ERROR_STOP=on --file ${settings}/password.sql":
    user        => 'postgres',
    refreshonly => true,
  }
}
