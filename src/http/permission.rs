//! The [`Permission`] that a route asks for, as a type, so that the compiler knows which replies reach viewers.

use api::{Permission, Role};

use super::present::Conceal;

pub trait Required: 'static {
    const PERMISSION: Permission;
}

/// Lets a route that asks for this permission send a `T`.
pub trait Sends<T> {
    /// Takes out what this role may not see.
    fn restrict(_body: &mut T, _role: Role) {}
}

macro_rules! permissions {
    ($($name:ident),*) => {$(
        pub struct $name;

        impl Required for $name {
            const PERMISSION: Permission = Permission::$name;
        }
    )*};
}

permissions!(View, ReadPayloads, Operate, Develop, Administer);

impl<T: Conceal> Sends<T> for View {
    fn restrict(body: &mut T, role: Role) {
        if !role.may(Permission::ReadPayloads) {
            body.conceal();
        }
    }
}

// Every role that has one of these may read payloads.
impl<T> Sends<T> for ReadPayloads {}
impl<T> Sends<T> for Operate {}
impl<T> Sends<T> for Develop {}
impl<T> Sends<T> for Administer {}
