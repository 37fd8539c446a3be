//! Moving kinds to another queue.

use crate::{edit::Destination, fault::Fault, params::Params, site::Site};

pub(crate) struct KindMove {
    pub(crate) kinds: Vec<String>,
    pub(crate) from: String,
    pub(crate) to: Destination,
}

impl KindMove {
    pub(crate) async fn read(site: &Site, params: &Params, fields: &Params) -> Result<Self, Fault> {
        let from = params.require("queue")?;
        // A kind's name may have a comma or a space in it, but no line break.
        let lines = fields.get("kinds").unwrap_or_default().lines().map(|line| line.trim_matches(' '));
        let mut kinds: Vec<_> = lines.filter(|kind| !kind.is_empty()).map(str::to_owned).collect();
        kinds.sort_unstable();
        kinds.dedup();
        if kinds.is_empty() {
            return Err(Fault::invalid("no kind is named: type those that are to move"));
        }
        let to = fields.get("to").ok_or_else(|| Fault::invalid("no queue is named: type the one that they go to"))?;
        let may_be_new = fields.get("create").is_some() || to.trim_matches(' ') == from;
        Ok(Self { kinds, from: from.to_owned(), to: Destination::read(site, to, may_be_new).await? })
    }

    /// A move to the same queue ends an earlier one.
    pub(crate) fn is_end(&self) -> bool {
        self.from == self.to.name
    }

    /// `move "export" from "default" to "exports"`
    pub(crate) fn phrase(&self) -> String {
        let kinds = self.kinds.iter().map(|kind| format!("{kind:?}")).collect::<Vec<_>>().join(", ");
        if self.is_end() {
            format!("end the move of {kinds} from {:?}", self.from)
        } else {
            format!("move {kinds} from {:?} to {:?}", self.from, self.to.name)
        }
    }
}
