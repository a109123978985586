//! A VPC's way out: an internet gateway, and the default route in its main table.

use aws_sdk_ec2::operation::create_internet_gateway::builders::CreateInternetGatewayFluentBuilder;
use aws_sdk_ec2::types::{InternetGateway, ResourceType as Kind, Route, RouteState, Tag};
use mortise_sdk::attempt::{Attempt, State, Turn};
use mortise_sdk::portable::network;
use mortise_sdk::{Failure, Result};

use super::{Outputs, Request};
use crate::ec2::lists::{self, filter};
use crate::ec2::{call, call_if_found, client, required, tagging};
use crate::tags;

const ANYWHERE: &str = "0.0.0.0/0";

/// Takes the next step towards a way out. It is done once EC2 lists that whole.
pub fn open(
    request: &Request,
    attempt: &mut Attempt,
    portable: network::Outputs,
) -> Result<Turn<Outputs>> {
    let vpc = &portable.id;
    let Some(gateway) = attached(vpc)? else { return attach(request, attempt, vpc) };
    let id = id_of(&gateway)?;
    tagging::retag(request, &request.config.portable.tags, id, gateway.tags())?;
    if request.config.aws.separate_routing {
        unroute(request, vpc)?;
    } else if route_to(id, vpc)? {
        return Ok(Turn::Wait(format!("EC2 to list the route to {id}")));
    }
    Ok(Turn::Done(Outputs { portable, gateway: Some(id.into()) }))
}

/// As [`open`]. It detaches first, which EC2 refuses while anything has a public address.
pub fn close(request: &Request, portable: network::Outputs) -> Result<Turn<Outputs>> {
    let vpc = &portable.id;
    if let Some(gateway) = managed(request, vpc)? {
        detach_from(&gateway, vpc)?;
        return Ok(Turn::Wait(format!("the gateway to leave {vpc}")));
    }
    unroute(request, vpc)?;
    delete(own(request)?)?;
    Ok(Turn::Done(Outputs { portable, gateway: None }))
}

/// The attached gateway, unless that is another resource's business.
pub fn managed(request: &Request, vpc: &str) -> Result<Option<InternetGateway>> {
    let may_be_others = request.config.aws.separate_routing && !request.config.portable.internet;
    let is_mark = |tag: &Tag| tag.key() == Some(tags::ID) && tag.value() == Some(&request.id);
    Ok(attached(vpc)?.filter(|it| !may_be_others || it.tags().iter().any(is_mark)))
}

/// Whether it had to write the default route.
fn route_to(gateway: &str, vpc: &str) -> Result<bool> {
    let (table, route) = default_route(vpc)?;
    match route {
        // One that leads elsewhere, as to a NAT gateway, is somebody's choice.
        Some(route) if leads_somewhere(&route) => return Ok(false),
        Some(_) => delete_route(&table)?,
        None => {}
    }
    let create = client().create_route().route_table_id(table).destination_cidr_block(ANYWHERE);
    call("CreateRoute", create.gateway_id(gateway).send()).map(|_| true)
}

/// Removes the default route to a gateway, if the main table has been the network's to write.
fn unroute(request: &Request, vpc: &str) -> Result<()> {
    if request.config.aws.separate_routing && request.previous["aws"]["separate_routing"] == true {
        return Ok(());
    }
    let (table, route) = default_route(vpc)?;
    if route.as_ref().and_then(Route::gateway_id).is_some_and(|id| id.starts_with("igw-")) {
        delete_route(&table)?;
    }
    Ok(())
}

pub fn creation(request: &Request) -> Result<CreateInternetGatewayFluentBuilder> {
    let tags = tagging::tagged(Kind::InternetGateway, request, &request.config.portable.tags)?;
    Ok(client().create_internet_gateway().tag_specifications(tags))
}

pub fn detach(vpc: &str) -> Result<()> {
    attached(vpc)?.map_or(Ok(()), |gateway| detach_from(&gateway, vpc))
}

fn detach_from(gateway: &InternetGateway, vpc: &str) -> Result<()> {
    let detach = client().detach_internet_gateway().internet_gateway_id(id_of(gateway)?);
    call_if_found("DetachInternetGateway", detach.vpc_id(vpc).send()).map(drop)
}

pub fn delete(gateways: Vec<InternetGateway>) -> Result<()> {
    for gateway in gateways {
        let delete = client().delete_internet_gateway().internet_gateway_id(id_of(&gateway)?);
        call_if_found("DeleteInternetGateway", delete.send())?;
    }
    Ok(())
}

fn attached(vpc: &str) -> Result<Option<InternetGateway>> {
    Ok(lists::gateways(filter("attachment.vpc-id", vpc))?.pop())
}

/// Those with the network's mark. Any other is detached at most, and never deleted.
pub fn own(request: &Request) -> Result<Vec<InternetGateway>> {
    lists::gateways(lists::by_tag(request))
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
    let filters = [filter("vpc-id", vpc), filter("association.main", "true")];
    let mut tables = lists::route_tables(&filters)?;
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

fn id_of(gateway: &InternetGateway) -> Result<&str> {
    required(gateway.internet_gateway_id(), "ID")
}
