mod diff;
mod firewall;
mod manifest;
mod portable_schemas;
mod steps;
mod unknown_values;
mod widget;
