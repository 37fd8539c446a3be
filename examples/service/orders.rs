//! Orders are placed in a request, and confirmed in the background.

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use evenkeel::{Client, Job, Shared, handler};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sqlx::PgPool;

pub(crate) const TABLE: &str = "create table if not exists example_orders (
    id bigint generated always as identity primary key,
    shop text not null,
    item text not null,
    confirmed boolean not null default false
)";

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "confirm_order", queue = "orders")]
struct Confirm {
    #[job(group)]
    shop: String,
    order: i64,
}

#[handler]
async fn confirm(job: Confirm, Shared(pool): Shared<PgPool>) -> sqlx::Result<()> {
    sqlx::query("update example_orders set confirmed = true where id = $1").bind(job.order).execute(&*pool).await?;
    Ok(())
}

#[derive(Clone)]
struct App {
    client: Client,
    pool: PgPool,
}

pub(crate) fn routes(client: Client, pool: PgPool) -> Router {
    Router::new().route("/orders", post(place)).route("/orders/{id}", get(show)).with_state(App { client, pool })
}

#[derive(Deserialize)]
struct NewOrder {
    shop: String,
    item: String,
}

async fn place(State(app): State<App>, Json(new): Json<NewOrder>) -> Result<(StatusCode, Json<Value>), Failure> {
    let mut tx = app.pool.begin().await?;
    let order = sqlx::query_scalar("insert into example_orders (shop, item) values ($1, $2) returning id")
        .bind(&new.shop)
        .bind(&new.item)
        .fetch_one(&mut *tx)
        .await?;
    app.client.enqueue(&Confirm { shop: new.shop, order }).on(&mut *tx).await?;
    tx.commit().await?;
    Ok((StatusCode::ACCEPTED, Json(json!({ "id": order }))))
}

async fn show(State(app): State<App>, Path(id): Path<i64>) -> Result<Json<Value>, Failure> {
    let query = sqlx::query_as("select item, confirmed from example_orders where id = $1").bind(id);
    let (item, confirmed): (String, bool) = query.fetch_optional(&app.pool).await?.ok_or(Failure::NotFound)?;
    Ok(Json(json!({ "item": item, "confirmed": confirmed })))
}

enum Failure {
    NotFound,
    Invalid(evenkeel::Error),
    Internal(anyhow::Error),
}

impl From<evenkeel::Error> for Failure {
    fn from(error: evenkeel::Error) -> Self {
        match error.kind() {
            evenkeel::ErrorKind::Invalid => Self::Invalid(error),
            _ => Self::Internal(error.into()),
        }
    }
}

impl From<sqlx::Error> for Failure {
    fn from(error: sqlx::Error) -> Self {
        Self::Internal(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        match self {
            Self::NotFound => StatusCode::NOT_FOUND.into_response(),
            Self::Invalid(error) => (StatusCode::UNPROCESSABLE_ENTITY, error.to_string()).into_response(),
            Self::Internal(error) => {
                eprintln!("a request failed: {error}");
                StatusCode::INTERNAL_SERVER_ERROR.into_response()
            }
        }
    }
}
