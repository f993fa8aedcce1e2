use api::access::{Me, NewUser, PasswordChange, User, UserPatch, UserProperties};
use api::{List, Role, path};
use axum::Json;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::NoContent;
use store::UserChange;

use crate::auth::passwords::{self, Verdict};
use crate::auth::role_of;
use crate::http::permission::{Administer, View};
use crate::http::reply::Created;
use crate::http::{
    ApiError, ApiResult, Caller, Conditional, JsonBody, Route, Server, Shared, Tagged, audit, etag_header, guard,
};

const LONGEST_NAME: usize = 100;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get(path::ME, View, "Read your own name and role", me),
        Route::put(path::OWN_PASSWORD, View, "Change your own password", change_own_password),
        Route::get(path::USERS, Administer, "List the users", list),
        Route::post(path::USERS, Administer, "Add a user", add),
        Route::get("/users/{user}", Administer, "Read a user", read),
        Route::patch("/users/{user}", Administer, "Change a user", change),
        Route::delete("/users/{user}", Administer, "Remove a user", remove),
    ]
}

async fn me(caller: Caller) -> Json<Me> {
    Json(Me { name: caller.name, role: caller.role, is_user: caller.user.is_some() })
}

async fn change_own_password(
    State(server): State<Shared>,
    caller: Caller,
    headers: HeaderMap,
    JsonBody(request): JsonBody<PasswordChange>,
) -> ApiResult<NoContent> {
    let id = caller.user.ok_or_else(|| ApiError::conflict("NotAUser", "Only a user has a password."))?;
    check_length(&request.new)?;
    match server.auth.check_password(&caller.name, &request.current).await? {
        Verdict::Right(_) => {}
        Verdict::Wrong(_) => return Err(ApiError::bad_request("WrongPassword", "The current password is wrong.")),
        Verdict::TooSoon => {
            let message = "Too many wrong passwords have been tried. Wait two minutes.";
            return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "TooManyTries", message));
        }
    }
    let hash = server.auth.hash_password(&request.new).await?;
    let session = guard::session_secret(&headers).map(|secret| server.auth.digest(secret));
    let change = UserChange {
        password_hash: Some(&hash),
        revokes_tokens: request.revoke_tokens,
        kept_session: session.as_deref(),
        ..UserChange::default()
    };
    server.store.change_user(id, change).await?;
    Ok(NoContent)
}

async fn list(State(server): State<Shared>) -> ApiResult<Json<List<User>>> {
    let users = server.store.users().await?;
    Ok(Json(List { value: users.into_iter().map(resource).collect::<ApiResult<_>>()?, next_link: None }))
}

async fn read(State(server): State<Shared>, Path(name): Path<String>) -> ApiResult<Tagged<User>> {
    let user = find(&server, &name).await?;
    Ok((etag_header(&user.etag()), Json(resource(user)?)))
}

async fn add(State(server): State<Shared>, JsonBody(new): JsonBody<NewUser>) -> ApiResult<Created<Json<User>>> {
    check_name(&new.name)?;
    check_length(&new.password)?;
    let hash = server.auth.hash_password(&new.password).await?;
    let taken = || ApiError::conflict("UserExists", format!("There is already a user named '{}'.", new.name));
    audit::note(&format!("{}, as {}", new.name, new.role.as_str()));
    let user = server.store.add_user(&new.name, new.role.as_str(), &hash).await?.ok_or_else(taken)?;
    server.auth.forget_guesses(&user.name).await?;
    Ok(Created(Json(resource(user)?)))
}

async fn change(
    State(server): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    headers: HeaderMap,
    Conditional(precondition): Conditional,
    JsonBody(patch): JsonBody<UserPatch>,
) -> ApiResult<Json<User>> {
    let user = find(&server, &name).await?;
    let mut done = Vec::new();
    if let Some(role) = patch.role {
        if role != Role::Admin {
            refuse_own(&caller, &user)?;
        }
        done.push(format!("From {} to {}", user.role, role.as_str()));
    }
    let mut hash = None;
    if let Some(password) = &patch.password {
        check_length(password)?;
        hash = Some(server.auth.hash_password(password).await?);
        done.push("New password".to_owned());
    }
    done.extend(patch.revoke_tokens.then(|| "Tokens revoked".to_owned()));
    if done.is_empty() {
        return Err(ApiError::invalid_content("Give 'role', 'password' or 'revokeTokens'."));
    }
    let session = guard::session_secret(&headers).map(|secret| server.auth.digest(secret));
    let change = UserChange {
        role: patch.role.map(Role::as_str),
        password_hash: hash.as_deref(),
        revokes_tokens: patch.revoke_tokens,
        kept_session: session.as_deref(),
        precondition: Some(&precondition),
    };
    audit::note(&done.join(". "));
    let user = server.store.change_user(user.id, change).await?.ok_or_else(|| no_user(&name))?;
    if hash.is_some() {
        server.auth.forget_guesses(&user.name).await?;
    }
    Ok(Json(resource(user)?))
}

async fn remove(
    State(server): State<Shared>,
    caller: Caller,
    Path(name): Path<String>,
    Conditional(precondition): Conditional,
) -> ApiResult<NoContent> {
    let user = find(&server, &name).await?;
    refuse_own(&caller, &user)?;
    server.store.remove_user(user.id, &precondition).await?;
    Ok(NoContent)
}

/// So the last admin can't lock everyone out by a slip.
fn refuse_own(caller: &Caller, user: &store::User) -> ApiResult<()> {
    if caller.user == Some(user.id) {
        return Err(ApiError::conflict(
            "OwnAccount",
            "You can't remove yourself or lower your own role. Ask another admin.",
        ));
    }
    Ok(())
}

fn check_name(name: &str) -> ApiResult<()> {
    let is_allowed = |letter: char| letter.is_alphanumeric() || ".-_@+".contains(letter);
    if name.starts_with(char::is_alphanumeric) && name.chars().all(is_allowed) && name.chars().count() <= LONGEST_NAME {
        return Ok(());
    }
    let message = format!(
        "A user's name has up to {LONGEST_NAME} letters, digits and . - _ @ +, and starts with a letter or a digit."
    );
    Err(ApiError::bad_request("InvalidUserName", message))
}

fn check_length(password: &str) -> ApiResult<()> {
    if passwords::LENGTH.contains(&password.chars().count()) {
        return Ok(());
    }
    let (least, most) = passwords::LENGTH.into_inner();
    Err(ApiError::bad_request("InvalidPassword", format!("A password has from {least} to {most} characters.")))
}

async fn find(server: &Server, name: &str) -> ApiResult<store::User> {
    server.store.user(name).await?.ok_or_else(|| no_user(name))
}

fn no_user(name: &str) -> ApiError {
    ApiError::not_found("UserNotFound", format!("There is no user named '{name}'."))
}

fn resource(user: store::User) -> ApiResult<User> {
    let properties = UserProperties {
        role: role_of(&user.role)?,
        etag: user.etag(),
        created_time: user.created_at,
        last_sign_in_time: user.signed_in_at,
    };
    Ok(User { id: path::user(&user.name), name: user.name, kind: "users".into(), properties })
}
