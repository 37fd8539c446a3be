use evenkeel::{Job, handler};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export")]
struct Export;

struct Local(*const u8);

#[handler]
async fn export(_: Export) {
    let local = Local(std::ptr::null());
    async {}.await;
    drop(local);
}

fn main() {}
