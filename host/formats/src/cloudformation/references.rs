//! What `Ref` and `Fn::GetAtt` read: parameters, pseudo parameters and resources.

use mortise_model::diagnostic::nearest;
use mortise_model::expr::Expr;
use mortise_model::{Diagnostic, Span, Value};

use super::calls::Call;
use super::declarations::{Declaration, Role};
use super::functions::{Place, Translator};
use super::parameters::Reads;
use super::types::{Attribute, Type};
use crate::fields::pasted;
use crate::foreign::resources::reference;
use crate::foreign::unsupported;

/// Heat gives this one whatever the cloud calls its own, and its templates' mappings count on that.
pub(super) const REGION: &str = "deployment.provider == 'openstack' ? 'ap-southeast-1' \
    : deployment.provider == 'aws' || has(deployment.region) ? deployment.region : 'us-east-1'";

const PSEUDO: [(&str, &str); 8] = [
    (
        "AWS::AccountId",
        "deployment.provider == 'local' && !has(deployment.account) \
         ? '000000000000' : string(deployment.account)",
    ),
    ("AWS::NotificationARNs", "[]"),
    ("AWS::NoValue", "null"),
    (
        "AWS::Partition",
        "!has(deployment.region) ? 'aws' : deployment.region.startsWith('cn-') ? 'aws-cn' \
         : deployment.region.startsWith('us-gov-') ? 'aws-us-gov' : 'aws'",
    ),
    ("AWS::Region", REGION),
    ("AWS::StackId", "deployment.name"),
    ("AWS::StackName", "deployment.name"),
    (
        "AWS::URLSuffix",
        "has(deployment.region) && deployment.region.startsWith('cn-') \
         ? 'amazonaws.com.cn' : 'amazonaws.com'",
    ),
];

impl<'a> Translator<'a> {
    pub fn reference(&mut self, call: &Call) -> Option<Expr> {
        let node = &call.argument;
        let name =
            node.text().filter(|_| node.tag.is_none()).or_else(|| self.misused(call, "NAME"))?;
        let help = match name.contains('.') {
            true => "to read an attribute, use `Fn::GetAtt`",
            false => "declare it under `Parameters` or `Resources`",
        };
        self.lookup(name, &node.span, help)
    }

    /// What `Ref` gives. `help` is for a name that is like no other.
    pub fn lookup(&mut self, name: &str, at: &Span, help: &str) -> Option<Expr> {
        let template = self.template;
        if let Some((_, code)) = PSEUDO.iter().find(|(pseudo, _)| *pseudo == name) {
            return Some(Expr::formula(code, &[], at));
        }
        if let Some(reads) = template.parameters.get(name) {
            let input = Expr::reference("inputs", &[name], at);
            return Some(match reads {
                Reads::Unchanged => input,
                Reads::Text => Expr::formula("string(it)", &[("it", &input)], at),
                Reads::Texts => Expr::formula("it.map(n, string(n))", &[("it", &input)], at),
            });
        }
        if !template.resources.contains_key(name) {
            let names = template.parameters.keys().chain(template.resources.keys()).copied();
            let meant = nearest(name, names.chain(PSEUDO.map(|(pseudo, _)| pseudo)));
            let help = pasted(name)
                .or(meant.map(|it| format!("did you mean `{it}`?")))
                .unwrap_or(help.into());
            self.report.error("unknown-reference", format!("nothing is called `{name}`"), at, help);
            return None;
        }
        if let Some(id) = self.folded_gateway(name, at) {
            return Some(id);
        }
        let declaration = self.resource(name, at)?;
        match declaration.role {
            Role::Mapped(kind) => self.read(declaration, kind, "Ref", kind.reference, at),
            Role::Nested(_) => Some(self.compute("[name, it][0]", name, at)),
            _ => Some(reference(name, &["id"], at)),
        }
    }

    pub fn get_attribute(&mut self, call: &Call) -> Option<Expr> {
        let node = &call.argument;
        if let Some((name, attribute)) = node.text().and_then(|text| text.split_once('.')) {
            return self.attribute(name, attribute, &node.span);
        }
        let parts = node.items().and_then(<[_]>::split_first).filter(|(_, rest)| !rest.is_empty());
        let parts = parts.and_then(|(first, rest)| Some((first.text()?, &first.span, rest)));
        let (name, at, rest) = parts.or_else(|| self.misused(call, "[RESOURCE, ATTRIBUTE]"))?;
        let path: Option<Vec<_>> =
            rest.iter().map(|it| it.text().filter(|_| it.tag.is_none())).collect();
        let Some(path) = path else {
            let help = "write its name out, and choose between attributes with `Fn::If`";
            self.report.0.push(unsupported("computing an attribute's name", &rest[0].span, help));
            return None;
        };
        self.attribute(name, &path.join("."), at)
    }

    pub fn attribute(&mut self, name: &str, attribute: &str, at: &Span) -> Option<Expr> {
        if let ("InternetGatewayId", Some(id)) = (attribute, self.folded_gateway(name, at)) {
            return Some(id);
        }
        let declaration = self.resource(name, at)?;
        let known: Vec<_> = match (&declaration.role, attribute.strip_prefix("Outputs.")) {
            (Role::Nested(_), Some(output)) => return Some(reference(name, &[output], at)),
            (Role::Nested(_), None) => vec!["Outputs.NAME"],
            (Role::Mapped(kind), _) => {
                if let Some((_, how)) = kind.attributes.iter().find(|(it, _)| *it == attribute) {
                    return self.read(declaration, kind, attribute, *how, at);
                }
                kind.attributes.iter().map(|(it, _)| *it).collect()
            }
            _ => return Some(reference(name, &attribute.split('.').collect::<Vec<_>>(), at)),
        };
        let error = Diagnostic::error(
            "unknown-reference",
            format!("`{name}` has no attribute `{attribute}`"),
        );
        self.report.0.push(error.at(at).suggest(attribute, known));
        None
    }

    /// A resource whose outputs may be read from here.
    fn resource(&mut self, name: &str, at: &Span) -> Option<&'a Declaration<'a>> {
        let resources = &self.template.resources;
        let Some(declaration) = resources.get(name) else {
            let error =
                Diagnostic::error("unknown-reference", format!("there is no resource `{name}`"));
            self.report.0.push(error.at(at).suggest(name, resources.keys().copied()));
            return None;
        };
        match (&declaration.role, self.place) {
            (_, Place::Condition) => {
                let message = format!("a condition cannot read the resource `{name}`");
                self.report.error(
                    "unknown-until-apply",
                    message,
                    at,
                    "use parameters and mappings",
                );
            }
            (Role::Folded { into, .. }, Place::Resource | Place::Output) => {
                let help =
                    format!("it is made as a part of `{into}`, and has no ID of its own here");
                self.report.0.push(unsupported(&format!("reading `{name}`"), at, help));
            }
            _ => return Some(declaration),
        }
        None
    }

    fn read(
        &mut self,
        of: &Declaration,
        kind: &Type,
        what: &str,
        how: Attribute,
        at: &Span,
    ) -> Option<Expr> {
        match how {
            Attribute::Formula(code) => Some(self.compute(code, of.name, at)),
            Attribute::Near(code, why) => {
                let warning = Diagnostic::warning("stand-in-value", format!("`{what}` {why}"));
                let warning = warning.at(at).help("check that this serves where it is used");
                self.report.0.extend((!self.template.is_heat).then_some(warning));
                Some(self.compute(code, of.name, at))
            }
            Attribute::Property(property) if of.property(property).is_some() => {
                let path = format!("{}.{property}", of.name);
                if self.trail.contains(&path) {
                    self.report.error(
                        "cycle",
                        format!("`{path}` needs itself"),
                        at,
                        "remove this link",
                    );
                    return None;
                }
                let value = self.write_again(&path, of.property(property)?, at, Self::text)?;
                let holes = [("value", &value), ("it", &reference(of.name, &[], at))];
                Some(Expr::formula("[value, it][0]", &holes, at))
            }
            Attribute::Property(_) | Attribute::Unsupported => {
                let help = match how {
                    Attribute::Property(property) => format!("set `{property}` on `{}`", of.name),
                    _ => "remove what reads it".to_owned(),
                };
                self.report.0.push(unsupported(
                    &format!("`{what}` of `{}`", kind.table.name),
                    at,
                    help,
                ));
                None
            }
        }
    }

    /// Outputs are read last, when an elastic IP has taken the place of an instance's own.
    fn compute(&self, code: &'static str, name: &str, at: &Span) -> Expr {
        let address = self.template.addresses.get(name).filter(|_| self.place == Place::Output);
        compute(code, name, address.copied(), at)
    }
}

/// An attribute's formula for the resource `name`, to which `address` may lead.
pub(super) fn compute(code: &'static str, name: &str, address: Option<&str>, at: &Span) -> Expr {
    let public_ip = match address {
        Some(address) => reference(address, &["address"], at),
        None => {
            let own = reference(name, &["public_ip"], at);
            Expr::formula("it == null ? '' : it", &[("it", &own)], at)
        }
    };
    let name_itself = Expr::literal(Value::String(name.into()), at);
    let holes =
        [("it", &reference(name, &[], at)), ("name", &name_itself), ("public_ip", &public_ip)];
    Expr::formula(code, &holes, at)
}
