//! CEL's operators. Whole numbers and fractions mix, since JSON does not tell them apart.

use std::cmp::Ordering;

use cel::common::ast::operators as names;
use serde_json::Number;

use super::functions::{Fault, Function, Outcome, function};
use crate::Value;

const NUMBERS: &str = "two numbers";
const ORDERED: &str = "two numbers, two strings or two booleans";

pub(super) static OPERATORS: [Function; 14] = [
    function(names::ADD, 2..=2, "two numbers, two strings or two lists", |it, _| add(it)).shallow(),
    function(names::SUBSTRACT, 2..=2, NUMBERS, |it, _| {
        arithmetic(it, i64::checked_sub, |a, b| a - b)
    }),
    function(names::MULTIPLY, 2..=2, NUMBERS, |it, _| {
        arithmetic(it, i64::checked_mul, |a, b| a * b)
    }),
    function(names::DIVIDE, 2..=2, NUMBERS, |it, _| divide(it, i64::checked_div, |a, b| a / b)),
    function(names::MODULO, 2..=2, NUMBERS, |it, _| divide(it, i64::checked_rem, |a, b| a % b)),
    function(names::NEGATE, 1..=1, "a number", |it, _| {
        arithmetic(&[Value::Number(0.into()), it[0].clone()], i64::checked_sub, |_, b| -b)
    }),
    function(names::LOGICAL_NOT, 1..=1, "a boolean", |it, _| match it {
        [Value::Bool(flag)] => Ok(Value::Bool(!flag)),
        _ => Err(Fault::Types),
    }),
    function(names::EQUALS, 2..=2, "two values", |it, _| Ok(Value::Bool(equal(&it[0], &it[1]))))
        .comparing(),
    function(names::NOT_EQUALS, 2..=2, "two values", |it, _| {
        Ok(Value::Bool(!equal(&it[0], &it[1])))
    })
    .comparing(),
    function(names::LESS, 2..=2, ORDERED, |it, _| compare(it, Ordering::is_lt)),
    function(names::LESS_EQUALS, 2..=2, ORDERED, |it, _| compare(it, Ordering::is_le)),
    function(names::GREATER, 2..=2, ORDERED, |it, _| compare(it, Ordering::is_gt)),
    function(names::GREATER_EQUALS, 2..=2, ORDERED, |it, _| compare(it, Ordering::is_ge)),
    function(names::IN, 2..=2, "a value and a list, or a string and a map", |it, _| match it {
        [wanted, Value::List(items)] => Ok(Value::Bool(items.iter().any(|it| equal(it, wanted)))),
        [Value::String(key), Value::Map(entries)] => Ok(Value::Bool(entries.contains_key(key))),
        _ => Err(Fault::Types),
    })
    .comparing(),
];

fn add(operands: &[Value]) -> Outcome {
    match operands {
        [Value::String(left), Value::String(right)] => Ok(Value::String(format!("{left}{right}"))),
        [Value::List(left), Value::List(right)] => Ok(Value::List([&left[..], right].concat())),
        _ => arithmetic(operands, i64::checked_add, |a, b| a + b),
    }
}

type Whole = fn(i64, i64) -> Option<i64>;
type Fractional = fn(f64, f64) -> f64;

fn divide(operands: &[Value], whole: Whole, fractional: Fractional) -> Outcome {
    match operands {
        [Value::Number(_), Value::Number(divisor)] if divisor.as_f64() == Some(0.0) => {
            Err(Fault::Argument("cannot divide by zero", "test the divisor first, with `?:`"))
        }
        _ => arithmetic(operands, whole, fractional),
    }
}

fn arithmetic(operands: &[Value], whole: Whole, fractional: Fractional) -> Outcome {
    let [Value::Number(left), Value::Number(right)] = operands else { return Err(Fault::Types) };
    let result = if left.is_f64() || right.is_f64() {
        left.as_f64().zip(right.as_f64()).and_then(|(a, b)| Number::from_f64(fractional(a, b)))
    } else {
        left.as_i64().zip(right.as_i64()).and_then(|(a, b)| whole(a, b)).map(Number::from)
    };
    result.map(Value::Number).ok_or(Fault::Argument("overflows", "numbers have 64 bits"))
}

fn order(left: &Number, right: &Number) -> Option<Ordering> {
    match left.as_i128().zip(right.as_i128()) {
        Some((left, right)) => Some(left.cmp(&right)),
        None => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

fn compare(operands: &[Value], test: fn(Ordering) -> bool) -> Outcome {
    let ordering = match operands {
        [Value::Number(left), Value::Number(right)] => order(left, right),
        [Value::String(left), Value::String(right)] => Some(left.cmp(right)),
        [Value::Bool(left), Value::Bool(right)] => Some(left.cmp(right)),
        _ => None,
    };
    ordering.map(|ordering| Value::Bool(test(ordering))).ok_or(Fault::Types)
}

fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => order(left, right) == Some(Ordering::Equal),
        (Value::List(left), Value::List(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| equal(a, b))
        }
        (Value::Map(left), Value::Map(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, a)| right.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => left == right,
    }
}
