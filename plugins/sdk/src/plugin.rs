//! A plugin: its types, what it asks for, and the macro that exports it.

use crate::{AnyType, Capabilities, Failure, Json, Result, json};

/// Made by [`export!`](crate::export).
#[derive(Clone, Copy)]
pub struct Plugin {
    pub name: &'static str,
    pub version: &'static str,
    pub description: &'static str,
    pub types: &'static [&'static dyn AnyType],
    pub capabilities: Capabilities,
}

impl Plugin {
    pub fn manifest(&self) -> Json {
        json!({
            "name": self.name,
            "version": self.version,
            "description": self.description,
            "types": self.types.iter().map(|it| (it.name(), it.describe())).collect::<Json>(),
            "capabilities": self.capabilities,
        })
    }

    pub(crate) fn type_named(&self, name: &str) -> Result<&'static dyn AnyType> {
        self.types.iter().copied().find(|it| it.name() == name).ok_or_else(|| {
            Failure::invalid(format!("the plugin `{}` has no type `{name}`", self.name))
        })
    }
}

/// Makes the crate a plugin, with the version and description in its `Cargo.toml`.
///
/// It defines the constant `PLUGIN`, which tests give to the fake host. After `types` may come
/// `capabilities: { exec: true }`, with any fields of [`Capabilities`].
#[macro_export]
macro_rules! export {
    (
        name: $name:literal,
        types: [$($resource_type:expr),+ $(,)?]
        $(, capabilities: { $($capability:ident: $value:expr),* $(,)? })? $(,)?
    ) => {
        pub const PLUGIN: $crate::Plugin = $crate::Plugin {
            name: $name,
            version: env!("CARGO_PKG_VERSION"),
            description: env!("CARGO_PKG_DESCRIPTION"),
            types: &[$(&$resource_type),+],
            capabilities: $crate::Capabilities {
                $($($capability: $value,)*)?
                ..$crate::Capabilities::NONE
            },
        };

        #[cfg(target_family = "wasm")]
        const _: () = {
            struct Component;

            impl $crate::guest::Exported for Component {
                const PLUGIN: $crate::Plugin = PLUGIN;
            }

            $crate::guest::bindings::export_component!(
                Component with_types_in $crate::guest::bindings
            );
        };
    };
}
