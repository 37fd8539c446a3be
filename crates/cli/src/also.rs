//! The flags that name further installations.

use evenkeel_core::{Client, ClientBuilder};

use crate::failure::Result;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct Also {
    /// Another database, with the same schema. Give it once for each
    #[arg(long, value_name = "URL")]
    also: Vec<String>,
    /// Another schema of the first database. Give it once for each
    #[arg(long, value_name = "SCHEMA")]
    also_schema: Vec<String>,
}

impl Also {
    /// The first installation and the others. Among several, one that is down is no reason to give up.
    pub(crate) async fn clients(&self, first: impl Fn() -> Result<ClientBuilder>) -> Result<(Client, Vec<Client>)> {
        let databases = self.also.iter().map(|url| Ok(first()?.url(url).build()?));
        let schemas = self.also_schema.iter().map(|schema| Ok(first()?.schema(schema).build()?));
        let others: Vec<_> = databases.chain(schemas).collect::<Result<_>>()?;
        Ok((if others.is_empty() { first()?.connect().await? } else { first()?.build()? }, others))
    }
}
