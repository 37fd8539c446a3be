//! The flags that name further installations.

use evenkeel_core::{Client, ClientBuilder};

use crate::{
    failure::{Failure, Result},
    output::text,
};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct Also {
    /// Another database, with the same schema. Give it once for each
    #[arg(long, value_name = "URL")]
    also: Vec<String>,
    /// Another schema of the first database. Give it once for each
    #[arg(long, value_name = "SCHEMA")]
    also_schema: Vec<String>,
    /// What your workers call the installations, with commas: the first, those of --also, and then those of --also-schema
    #[arg(long, value_delimiter = ',')]
    names: Vec<String>,
}

impl Also {
    /// The first installation and the others. Among several, one that is down is no reason to give up.
    pub(crate) async fn clients(&self, first: impl Fn() -> Result<ClientBuilder>) -> Result<(Client, Vec<Client>)> {
        let installations = 1 + self.also.len() + self.also_schema.len();
        if !self.names.is_empty() && self.names.len() != installations {
            let (names, installations) =
                (text::count(self.names.len() as u64, "name"), text::count(installations as u64, "installation"));
            return Err(Failure::usage(format!("--names has {names} for {installations}: give one for each")));
        }
        let mut names = self.names.iter().map(|name| name.trim());
        let mut next = || first().map(|builder| names.next().into_iter().fold(builder, ClientBuilder::name));

        let (builder, mut others) = (next()?, Vec::new());
        for url in &self.also {
            others.push(next()?.url(url).build()?);
        }
        for schema in &self.also_schema {
            others.push(next()?.schema(schema).build()?);
        }
        Ok((if others.is_empty() { builder.connect().await? } else { builder.build()? }, others))
    }
}
