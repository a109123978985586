//! A VPC's way out: an internet gateway, and the default route in its main table.

use aws_sdk_ec2::operation::create_internet_gateway::builders::CreateInternetGatewayFluentBuilder;
use aws_sdk_ec2::types::{Filter, InternetGateway, ResourceType as Kind, Route, RouteState};
use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::network::Outputs;
use mortise_sdk::{Failure, Result};

use super::Request;
use crate::ec2::lists::{self, filter};
use crate::ec2::{call, call_if_found, client, required, tagging};

const ANYWHERE: &str = "0.0.0.0/0";

/// Takes the next step towards a way out. With none left, EC2 lists it whole.
pub fn open(request: &Request, attempt: &mut Attempt, vpc: &str) -> Result<Option<Turn<Outputs>>> {
    let Some(gateway) = attached(vpc)? else { return attach(request, attempt, vpc).map(Some) };
    let id = id_of(&gateway)?;
    tagging::retag(request, &request.config.portable.tags, id, gateway.tags())?;
    let (table, route) = default_route(vpc)?;
    match route {
        // One that leads elsewhere, as to a NAT gateway, is somebody's choice.
        Some(route) if leads_somewhere(&route) => return Ok(None),
        Some(_) => delete_route(&table)?,
        None => {}
    }
    let create = client().create_route().route_table_id(table).destination_cidr_block(ANYWHERE);
    call("CreateRoute", create.gateway_id(id).send())?;
    Ok(Some(Turn::Wait(format!("EC2 to list the route to {id}"))))
}

/// As [`open`]. It detaches first, which EC2 refuses while anything has a public address.
pub fn close(request: &Request, vpc: &str) -> Result<Option<Turn<Outputs>>> {
    if detach(vpc)? {
        return Ok(Some(Turn::Wait(format!("the gateway to leave {vpc}"))));
    }
    let (table, route) = default_route(vpc)?;
    if route.as_ref().and_then(Route::gateway_id).is_some_and(|id| id.starts_with("igw-")) {
        delete_route(&table)?;
    }
    delete(own(request)?)?;
    Ok(None)
}

pub fn creation(request: &Request) -> Result<CreateInternetGatewayFluentBuilder> {
    let tags = tagging::tagged(Kind::InternetGateway, request, &request.config.portable.tags)?;
    Ok(client().create_internet_gateway().tag_specifications(tags))
}

/// Whether there was one to detach.
pub fn detach(vpc: &str) -> Result<bool> {
    let Some(gateway) = attached(vpc)? else { return Ok(false) };
    let detach = client().detach_internet_gateway().internet_gateway_id(id_of(&gateway)?);
    call_if_found("DetachInternetGateway", detach.vpc_id(vpc).send())?;
    Ok(true)
}

pub fn delete(gateways: Vec<InternetGateway>) -> Result<()> {
    for gateway in gateways {
        let delete = client().delete_internet_gateway().internet_gateway_id(id_of(&gateway)?);
        call_if_found("DeleteInternetGateway", delete.send())?;
    }
    Ok(())
}

pub fn attached(vpc: &str) -> Result<Option<InternetGateway>> {
    Ok(describe(filter("attachment.vpc-id", vpc))?.pop())
}

/// Those with the network's mark. Any other is detached at most, and never deleted.
pub fn own(request: &Request) -> Result<Vec<InternetGateway>> {
    describe(lists::by_tag(request))
}

pub fn is_routed(vpc: &str) -> Result<bool> {
    Ok(default_route(vpc)?.1.as_ref().is_some_and(leads_somewhere))
}

/// CreateInternetGateway takes no client token, so only waiting out the lag rules out a twin.
fn attach(request: &Request, attempt: &mut Attempt, vpc: &str) -> Result<Turn<Outputs>> {
    let gateway = match own(request)?.pop() {
        Some(gateway) => gateway,
        None if attempt.state.in_doubt && attempt.may_be_lag() => return Ok(Turn::Missing),
        None => {
            // The wait starts afresh, for this call's gateway or for that of a call that was lost.
            attempt.state = State::of(vpc);
            attempt.state.in_doubt = true;
            if request.replay && attempt.may_be_lag() {
                return Ok(Turn::Missing);
            }
            let answer = call("CreateInternetGateway", creation(request)?.send())?;
            answer.internet_gateway.unwrap_or_else(|| InternetGateway::builder().build())
        }
    };
    let id = id_of(&gateway)?;
    let attach = client().attach_internet_gateway().internet_gateway_id(id).vpc_id(vpc);
    call("AttachInternetGateway", attach.send())?;
    Ok(Turn::Wait(format!("{id} to join {vpc}")))
}

/// The main table's ID, and its route to everywhere.
fn default_route(vpc: &str) -> Result<(String, Option<Route>)> {
    let mut tables = lists::pages(|token| {
        let describe = client().describe_route_tables().filters(filter("vpc-id", vpc));
        let describe = describe.filters(filter("association.main", "true"));
        let page = call("DescribeRouteTables", describe.set_next_token(token).send())?;
        Ok((page.route_tables, page.next_token))
    })?;
    let missing = || Failure::not_found(format!("EC2 lists no main route table for {vpc}"));
    let table = tables.pop().ok_or_else(missing)?;
    let route = table.routes().iter().find(|it| it.destination_cidr_block() == Some(ANYWHERE));
    Ok((required(table.route_table_id(), "ID")?.into(), route.cloned()))
}

fn leads_somewhere(route: &Route) -> bool {
    route.state() != Some(&RouteState::Blackhole)
}

fn delete_route(table: &str) -> Result<()> {
    let delete = client().delete_route().route_table_id(table).destination_cidr_block(ANYWHERE);
    call_if_found("DeleteRoute", delete.send()).map(drop)
}

fn describe(selector: Filter) -> Result<Vec<InternetGateway>> {
    lists::pages(|token| {
        let describe = client().describe_internet_gateways().filters(selector.clone());
        let page = call("DescribeInternetGateways", describe.set_next_token(token).send())?;
        Ok((page.internet_gateways, page.next_token))
    })
}

fn id_of(gateway: &InternetGateway) -> Result<&str> {
    required(gateway.internet_gateway_id(), "ID")
}
