//! Decides which joining resources can be made as a part of another, with their meaning kept.

use std::collections::HashMap;

use mortise_model::Diagnostic;

use super::calls::named;
use super::declarations::{Declaration, Role};
use super::types::names::*;
use super::{Template, routing};
use crate::document::Entry;
use crate::fields::Report;

/// Each joining type, with the properties that may name what it joins, and that one's type.
const JOINS: [(&str, &[&str], &str); 4] = [
    (INGRESS, &["GroupId", "GroupName"], GROUP),
    (EGRESS, &["GroupId"], GROUP),
    (EIP_ASSOCIATION, &["AllocationId", "EIP"], EIP),
    (VOLUME_ATTACHMENT, &["VolumeId"], VOLUME),
];

type Declared<'t, 'a> = &'t Declaration<'a>;

pub(super) fn decide(template: &mut Template, outputs: &[&Entry], report: &mut Report) {
    let (mut folds, mut addresses) = (Vec::new(), HashMap::new());
    for it in template.resources.values() {
        if template.parameters.contains_key(it.name) {
            let message = format!("`{}` names both a parameter and a resource", it.name);
            report.error("duplicate-key", message, it.span, "rename one of them");
        }
        let host = JOINS.iter().find(|join| it.is(join.0)).and_then(|(_, properties, of_type)| {
            let host =
                properties.iter().find_map(|property| template.follow(it, property, of_type));
            host.ok_or(format!("it names no `{of_type}` of this template"))
                .and_then(|host| check_join(it, host).map(|()| host))
                .map_err(|why| report.0.extend(not_folded(it, &why)))
                .ok()
        });
        folds.extend(host.map(|host| (it.name, host.name)));
        if let Some(address) = host.or(Some(it)).filter(|address| address.is(EIP))
            && it.text("Condition").is_none()
            && let Some(instance) = template.follow(it, "InstanceId", INSTANCE)
        {
            addresses.insert(instance.name, address.name);
        }
    }
    folds.extend(routing::folds(template, outputs));
    for (name, into) in folds {
        template.resources[name].role = Role::Folded { into };
    }
    template.addresses = addresses;
}

impl<'a> Template<'a> {
    /// The resource of that type which a property refers to.
    pub fn follow(
        &self,
        from: &Declaration,
        property: &str,
        of_type: &str,
    ) -> Option<Declared<'_, 'a>> {
        self.resources.get(&*named(from.property(property)?)?).filter(|it| it.is(of_type))
    }
}

/// None if one of AWS's own types serves instead.
fn not_folded(part: &Declaration, why: &str) -> Option<Diagnostic> {
    let message = format!("`{}` cannot be made as a part of another resource: {why}", part.name);
    let help = format!("so it needs a plugin that offers `{}`", part.written_type.value);
    let warning = Diagnostic::warning("not-folded", message).at(part.span).help(help);
    matches!(part.role, Role::Other).then_some(warning)
}

fn check_join(part: &Declaration, host: &Declaration) -> Result<(), String> {
    if part.is_retained() != host.is_retained() {
        return Err(format!("its `DeletionPolicy` is not that of `{}`", host.name));
    }
    match part.property("NetworkInterfaceId").or(part.property("PrivateIpAddress")) {
        Some(_) => Err("it names a network interface".into()),
        None => Ok(()),
    }
}
