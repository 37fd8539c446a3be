//! A connection of the benchmark's own, for setting up and observing.

use std::rc::Rc;

use anyhow::Result;
use tokio_postgres::{
    Client, NoTls, Row,
    types::{FromSqlOwned, ToSql},
};

use crate::waiter::Waiter;

type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(crate) struct Database {
    waiter: Rc<Waiter>,
    client: Client,
}

impl Database {
    pub(crate) fn connect(waiter: &Rc<Waiter>, url: &str) -> Result<Self> {
        let client = waiter.block_on(async {
            let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
            tokio::spawn(connection);
            anyhow::Ok(client)
        })??;
        Ok(Self { waiter: Rc::clone(waiter), client })
    }

    pub(crate) fn run(&self, sql: &str) -> Result<()> {
        Ok(self.waiter.block_on(self.client.batch_execute(sql))??)
    }

    pub(crate) fn rows(&self, sql: &str, params: Params) -> Result<Vec<Row>> {
        Ok(self.waiter.block_on(self.client.query(sql, params))??)
    }

    pub(crate) fn value<T: FromSqlOwned>(&self, sql: &str, params: Params) -> Result<T> {
        Ok(self.waiter.block_on(self.client.query_one(sql, params))??.try_get(0)?)
    }
}
