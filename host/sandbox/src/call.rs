//! One call: a fresh instance, run under the limits and thrown away.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use mortise_model::{Failure, FailureKind};
use rustix::time::{ClockId, clock_gettime};
use wasmtime::component::{
    ComponentExportIndex, ComponentNamedList, Lift, Lower, ResourceTable, ResourceTableError,
};
use wasmtime::{Store, UpdateDeadline};
use wasmtime_wasi::WasiCtx;
use wasmtime_wasi_http::WasiHttpCtx;

use crate::capability::http::Outgoing;
use crate::capability::wasi;
use crate::code::Compiled;
use crate::limit::{Allowance, Breach, DESCRIBE_TIME, HANDLES};
use crate::runtime::{Runtime, is_shortage};
use crate::scope::Scope;

/// The state of one instance.
pub(crate) struct Call {
    pub scope: Arc<Scope>,
    pub table: ResourceTable,
    pub wasi: WasiCtx,
    pub http: WasiHttpCtx,
    pub outgoing: Outgoing,
    allowance: Allowance,
}

/// Calls one export. Dropping the future stops the plugin.
pub(crate) async fn invoke<P, R>(
    scope: &Arc<Scope>,
    compiled: &Compiled,
    export: &ComponentExportIndex,
    arguments: P,
) -> Result<R, Failure>
where
    P: ComponentNamedList + Lower + Send + Sync,
    (R,): ComponentNamedList + Lift + Send + Sync + 'static,
{
    let runtime = scope.host.runtime()?;
    let _slots = runtime.slots.acquire_many(compiled.slots).await;
    let mut store = new_store(runtime, scope);
    let call = async {
        let instance = compiled.pre.instantiate_async(&mut store).await?;
        let function = instance.get_typed_func::<P, (R,)>(&mut store, export)?;
        function.call_async(&mut store, arguments).await
    };
    let (wall, late) = match scope.subject() {
        Some(_) => (Duration::from_millis(scope.host.limits.plugin_wall_ms), Breach::Wall),
        None => (DESCRIBE_TIME, Breach::Describe),
    };
    let metered = pin!(metered(runtime, scope, call));
    match tokio::time::timeout(wall, metered).await {
        Ok(Ok((answer,))) => Ok(answer),
        Ok(Err(error)) => Err(stopped(scope, &error)),
        // The call is still alive here, so the scope still knows what it was waiting for.
        Err(_) => Err(scope.breached(late)),
    }
}

fn new_store(runtime: &Runtime, scope: &Arc<Scope>) -> Store<Call> {
    let memory = usize::try_from(scope.host.limits.plugin_memory_bytes).unwrap_or(usize::MAX);
    let mut table = ResourceTable::new();
    table.set_max_capacity(HANDLES);
    let call = Call {
        scope: scope.clone(),
        table,
        wasi: wasi::context(scope),
        http: WasiHttpCtx::new(),
        outgoing: Outgoing::new(scope.clone()),
        allowance: Allowance { memory_left: memory },
    };
    let mut store = Store::new(&runtime.engine, call);
    store.limiter(|call| &mut call.allowance);
    // Lists can overlap in a plugin's memory, so what the host copies needs a bound of its own.
    store.set_hostcall_fuel(memory);
    // Handles to a component's own resources live in the host's memory too.
    store.set_max_component_handles(HANDLES * 128);
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(|_| {
        Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
    });
    store
}

/// Charges the call for the processor time of each poll, which the ticker keeps short. Waiting,
/// whether for the network or for a turn on a busy machine, is free.
async fn metered<T>(
    runtime: &Runtime,
    scope: &Scope,
    call: impl Future<Output = wasmtime::Result<T>>,
) -> wasmtime::Result<T> {
    let mut call = pin!(call);
    let mut left = Duration::from_millis(scope.host.limits.plugin_cpu_ms);
    poll_fn(|context| {
        let before = thread_time();
        let poll = runtime.ticker.during(|| call.as_mut().poll(context));
        if poll.is_ready() {
            return poll;
        }
        left = left.saturating_sub(thread_time().saturating_sub(before));
        match scope.notes().breach.or(left.is_zero().then_some(Breach::Cpu)) {
            Some(breach) => Poll::Ready(Err(breach.into())),
            None => Poll::Pending,
        }
    })
    .await
}

fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

fn stopped(scope: &Scope, error: &wasmtime::Error) -> Failure {
    if let Some(breach) = error.downcast_ref::<Breach>() {
        return scope.breached(*breach);
    }
    if let Some(ResourceTableError::Full) = error.downcast_ref() {
        return scope.breached(Breach::Handles);
    }
    if is_shortage(error) {
        let message = format!("the host could not run {}: {error:#}", scope.plugin());
        return Failure::new(FailureKind::Transient, message)
            .hint("the machine may be short of memory, or of address space (`ulimit -v`)");
    }
    let message = format!("{} crashed in `{}`: {error:#}", scope.plugin(), scope.function);
    let detail = scope.notes().printed.last_lines();
    let failure = Failure { detail, ..Failure::new(FailureKind::Fatal, message) };
    scope.explain(failure.hint("this is a fault in the plugin, so tell its author"))
}
