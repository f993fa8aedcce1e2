//! API tokens. Everyone manages their own, and an admin sees and revokes anyone's.

use api::access::{NewToken, Token, TokenProperties};
use api::{List, Permission, path};
use axum::Json;
use axum::extract::{Path, State};
use axum::response::NoContent;
use jiff::Timestamp;

use crate::auth::{Credential, token_role};
use crate::http::permission::View;
use crate::http::reply::Created;
use crate::http::{ApiError, ApiResult, Caller, JsonBody, Route, Server, Shared, audit};

const LONGEST_LABEL: usize = 100;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get(path::TOKENS, View, "List the API tokens that you may revoke", list),
        Route::post(path::TOKENS, View, "Make an API token", create),
        Route::delete("/tokens/{token}", View, "Revoke an API token", revoke),
    ]
}

async fn list(State(server): State<Shared>, caller: Caller) -> ApiResult<Json<List<Token>>> {
    let tokens = in_reach(&server, &caller).await?;
    Ok(Json(List { value: tokens.into_iter().map(resource).collect::<ApiResult<_>>()?, next_link: None }))
}

async fn create(
    State(server): State<Shared>,
    caller: Caller,
    JsonBody(new): JsonBody<NewToken>,
) -> ApiResult<Created<Json<Token>>> {
    caller.refuse_api_token()?;
    let label = new.label.trim();
    if !(1..=LONGEST_LABEL).contains(&label.chars().count()) || label.contains(char::is_control) {
        return Err(ApiError::invalid_content(format!(
            "A token's label is one line of 1 to {LONGEST_LABEL} characters."
        )));
    }
    if new.expiry_time.is_some_and(|time| time <= Timestamp::now()) {
        return Err(ApiError::invalid_content("'expiryTime' has passed already."));
    }
    if new.role > caller.role {
        let message = format!("A token can't have a higher role than yours, which is {}.", caller.role.as_str());
        return Err(ApiError::forbidden("RoleTooHigh", message));
    }
    audit::note(&format!("{label}, as {}", new.role.as_str()));
    let (token, secret) = server.auth.create_token(caller.user, label, new.role, new.expiry_time).await?;
    let mut token = resource(token)?;
    token.properties.secret = Some(secret);
    audit::note(&format!("Token {} ({label}), as {}", token.name, new.role.as_str()));
    Ok(Created(Json(token)))
}

async fn revoke(State(server): State<Shared>, caller: Caller, Path(name): Path<String>) -> ApiResult<NoContent> {
    let token = in_reach(&server, &caller).await?.into_iter().find(|token| token.id.0.to_string() == name);
    let token =
        token.ok_or_else(|| ApiError::not_found("TokenNotFound", format!("You have no token numbered '{name}'.")))?;
    audit::note(&token.label);
    server.store.remove_token(token.id).await?;
    Ok(NoContent)
}

/// A token below admin reaches only itself, so that a weak one can't revoke its user's stronger ones.
async fn in_reach(server: &Server, caller: &Caller) -> ApiResult<Vec<store::Token>> {
    let mut tokens = server.store.tokens().await?;
    tokens.retain(|token| match caller.credential {
        _ if caller.role.may(Permission::Administer) => true,
        Credential::ApiToken(own) => token.id == own,
        _ => token.holder.user().is_some_and(|user| Some(user.id) == caller.user),
    });
    Ok(tokens)
}

fn resource(token: store::Token) -> ApiResult<Token> {
    let name = token.id.0.to_string();
    let properties = TokenProperties {
        role: token_role(&token)?,
        user: token.holder.user().map(|user| user.name.clone()),
        label: token.label,
        created_time: token.created_at,
        expiry_time: token.expires_at,
        expired: token.expires_at.is_some_and(|time| time <= Timestamp::now()),
        last_used_time: token.used_at,
        secret: None,
    };
    Ok(Token { id: path::token(&name), name, kind: "tokens".into(), properties })
}
