//! Whole lists, and the filters that select from them.
//!
//! Objects are asked for by filter and never by ID, so that one which is missing is no error.

use std::slice::from_ref;

use aws_sdk_ec2::types::{
    AvailabilityZone, Filter, Instance, InternetGateway, NetworkInterface, RouteTable,
    SecurityGroup, Volume, Vpc,
};
use mortise_sdk::attempt::State;
use mortise_sdk::{Failure, Request, Result};

use super::{call, client, in_a_batch};
use crate::tags;

/// It lacks current instance types, and in some accounts it is `us-east-1a`.
const OLD_ZONE: &str = "use1-az3";

/// All the items of a list. A page may be empty and still not be the last.
pub fn pages<T>(
    mut page: impl FnMut(Option<String>) -> Result<(Option<Vec<T>>, Option<String>)>,
) -> Result<Vec<T>> {
    let (mut items, mut token) = (Vec::new(), None);
    loop {
        let (more, next) = page(token)?;
        items.extend(more.into_iter().flatten());
        token = next.filter(|token| !token.is_empty());
        if token.is_none() {
            return Ok(items);
        }
    }
}

/// As `pages`. If the one filter asks for one ID, other resources' questions may go with it.
fn pages_by_id<T>(
    filters: &[Filter],
    id_filter: &str,
    id_of: fn(&T) -> Option<&str>,
    mut page: impl FnMut(Option<String>) -> Result<(Option<Vec<T>>, Option<String>)>,
) -> Result<Vec<T>> {
    if let [filter] = filters
        && let (true, [id]) = (filter.name() == Some(id_filter), filter.values())
        // A token would be for the whole batch's list, so with one this starts again alone.
        && let (items, next) = in_a_batch(|| page(None))?
        && next.is_none_or(|token| token.is_empty())
    {
        return Ok(items.into_iter().flatten().filter(|it| id_of(it) == Some(id)).collect());
    }
    pages(page)
}

pub fn filter(name: &str, value: &str) -> Filter {
    Filter::builder().name(name).values(value).build()
}

/// A filter reads `*` and `?` as wildcards, and a name must not select whatever matches it.
pub fn exactly(name: &str, value: &str) -> Filter {
    filter(name, &value.replace('*', "\\*").replace('?', "\\?"))
}

pub fn by_tag<C>(request: &Request<C, State>) -> Filter {
    filter(&format!("tag:{}", tags::ID), &request.id)
}

/// Selects the request's object: by the ID to import or the one on record, or else by its tag.
pub fn selector<C>(request: &Request<C, State>, id_filter: &str) -> Filter {
    let recorded = request.state.as_ref().and_then(|state| state.id.as_ref());
    match request.import.as_ref().or(recorded) {
        Some(id) => exactly(id_filter, id),
        None => by_tag(request),
    }
}

/// For `delete`: the object, and any twin that a very long lag let through.
pub fn with_twins<C, T>(
    request: &Request<C, State>,
    id_filter: &str,
    list: fn(Filter) -> Result<Vec<T>>,
    id_of: fn(&T) -> Option<&str>,
) -> Result<Vec<T>> {
    let mut found = list(by_tag(request))?;
    let recorded = request.state.as_ref().and_then(|state| state.id.as_deref());
    if recorded.is_some() && found.iter().all(|it| id_of(it) != recorded) {
        found.extend(list(selector(request, id_filter))?);
    }
    Ok(found)
}

pub fn instances(selector: Filter) -> Result<Vec<Instance>> {
    pages_by_id(from_ref(&selector), "instance-id", Instance::instance_id, |token| {
        let describe = client().describe_instances().filters(selector.clone());
        let page = call("DescribeInstances", describe.set_next_token(token).send())?;
        let instances = page.reservations.into_iter().flatten().filter_map(|it| it.instances);
        Ok((Some(instances.flatten().collect()), page.next_token))
    })
}

pub fn groups(filters: &[Filter]) -> Result<Vec<SecurityGroup>> {
    pages_by_id(filters, "group-id", SecurityGroup::group_id, |token| {
        let describe = client().describe_security_groups().set_filters(Some(filters.to_vec()));
        let page = call("DescribeSecurityGroups", describe.set_next_token(token).send())?;
        Ok((page.security_groups, page.next_token))
    })
}

pub fn vpcs(selector: Filter) -> Result<Vec<Vpc>> {
    pages(|token| {
        let describe = client().describe_vpcs().filters(selector.clone());
        let page = call("DescribeVpcs", describe.set_next_token(token).send())?;
        Ok((page.vpcs, page.next_token))
    })
}

pub fn gateways(selector: Filter) -> Result<Vec<InternetGateway>> {
    pages(|token| {
        let describe = client().describe_internet_gateways().filters(selector.clone());
        let page = call("DescribeInternetGateways", describe.set_next_token(token).send())?;
        Ok((page.internet_gateways, page.next_token))
    })
}

pub fn route_tables(filters: &[Filter]) -> Result<Vec<RouteTable>> {
    pages(|token| {
        let describe = client().describe_route_tables().set_filters(Some(filters.to_vec()));
        let page = call("DescribeRouteTables", describe.set_next_token(token).send())?;
        Ok((page.route_tables, page.next_token))
    })
}

pub fn interfaces(selector: Filter) -> Result<Vec<NetworkInterface>> {
    pages(|token| {
        let describe = client().describe_network_interfaces().filters(selector.clone());
        let page = call("DescribeNetworkInterfaces", describe.set_next_token(token).send())?;
        Ok((page.network_interfaces, page.next_token))
    })
}

pub fn volumes(selector: Filter) -> Result<Vec<Volume>> {
    pages_by_id(from_ref(&selector), "volume-id", Volume::volume_id, |token| {
        let describe = client().describe_volumes().filters(selector.clone());
        let page = call("DescribeVolumes", describe.set_next_token(token).send())?;
        Ok((page.volumes, page.next_token))
    })
}

/// The stated zone if the region has it, or else the first ordinary one by name.
///
/// It does not depend on a zone's health, so that a create which is sent again is the same.
pub fn zone(stated: Option<&str>) -> Result<String> {
    let answer = call("DescribeAvailabilityZones", client().describe_availability_zones().send())?;
    let is_usual = |zone: &AvailabilityZone| {
        zone.zone_type().is_none_or(|kind| kind == "availability-zone")
            && zone.zone_id() != Some(OLD_ZONE)
    };
    let zones = answer.availability_zones().iter().filter(|it| stated.is_some() || is_usual(it));
    let mut names: Vec<_> = zones.filter_map(|zone| zone.zone_name()).collect();
    names.sort_unstable();
    let found = names.iter().find(|name| stated.is_none_or(|stated| stated == **name));
    found.map(|name| (*name).to_owned()).ok_or_else(|| {
        Failure::invalid(format!("this region has no zone `{}`", stated.unwrap_or_default()))
            .hint(format!("its zones are {}", names.join(", ")))
            .at("/zone")
    })
}
