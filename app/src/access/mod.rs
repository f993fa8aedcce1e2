//! Who may do what, and who did: the visitor's own account and tokens, the users, and the audit log.

mod account;
mod audit;
mod parts;
mod tokens;
mod users;

pub use self::account::AccountPage;
pub use self::audit::AuditPage;
pub use self::users::UsersPage;
