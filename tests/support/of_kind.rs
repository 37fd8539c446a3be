use evenkeel::{Context, Handler, Kind, Outcome, async_trait};

/// A handler for any kind, which succeeds at once.
pub struct OfKind(pub Kind);

#[async_trait]
impl Handler for OfKind {
    fn kind(&self) -> Kind {
        self.0
    }

    async fn handle(&self, _: Context) -> Outcome {
        Outcome::success()
    }
}
