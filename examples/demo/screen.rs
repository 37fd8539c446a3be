//! The live view: a table that is redrawn on a terminal, and plain lines anywhere else.

use std::{
    env,
    io::{self, IsTerminal, Write},
    time::Instant,
};

use crate::{
    ledger::{Ledger, Tenant},
    report::{count, median},
    story::{DECLARED_LIMIT, FLOOD, FLOODER, LENGTH, LINGERER, RAISED_LIMIT},
    worker::SLOTS,
};

const BOLD: u8 = 1;
const DIM: u8 = 2;
/// One for each tenant.
const COLORS: [u8; 6] = [35, 31, 36, 32, 33, 34];
const BARS: [char; RAISED_LIMIT + 1] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const SECONDS: usize = LENGTH.as_secs() as usize;

pub(crate) struct Screen {
    began: Instant,
    view: View,
}

enum View {
    Table(Table),
    Lines(Lines),
}

impl Screen {
    pub(crate) fn open(ledger: &Ledger) -> io::Result<Self> {
        let view = if io::stdout().is_terminal() && env::var("TERM").is_ok_and(|term| term != "dumb") {
            let has_color = env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
            View::Table(Table { has_color, height: 0, history: vec![[0; SECONDS]; ledger.tenants.len()] })
        } else {
            for (pid, worker) in &ledger.workers {
                writeln!(io::stdout(), "Worker {pid} has {SLOTS} slots. Metrics: http://{}/metrics", worker.metrics)?;
            }
            View::Lines(Lines::default())
        };
        Ok(Self { began: Instant::now(), view })
    }

    pub(crate) fn draw(&mut self, ledger: &Ledger) -> io::Result<()> {
        let second = SECONDS.min(self.began.elapsed().as_secs() as usize);
        let text = match &mut self.view {
            View::Table(table) => table.frame(ledger, second),
            View::Lines(lines) => lines.news(ledger, second),
        };
        io::stdout().write_all(text.as_bytes())?;
        io::stdout().flush()
    }
}

fn caption(ledger: &Ledger) -> String {
    match ledger.flooder() {
        _ if ledger.lingerer().enqueued > 0 => {
            format!("{LINGERER} brings jobs that take four times as long. Slots are now scarce.")
        }
        Tenant { enqueued: 0, .. } => {
            format!("Each tenant may run {DECLARED_LIMIT} jobs at once, on all workers together.")
        }
        Tenant { limit: DECLARED_LIMIT, .. } => {
            format!("{FLOODER} floods the queue with {} jobs. Its limit is still {DECLARED_LIMIT}.", count(FLOOD))
        }
        Tenant { limit, .. } => format!("The limit of {FLOODER} is raised to {limit}, with no restart."),
    }
}

#[derive(Default)]
struct Lines {
    caption: String,
    second: usize,
}

impl Lines {
    fn news(&mut self, ledger: &Ledger, second: usize) -> String {
        let mut news = String::new();
        if self.caption != caption(ledger) {
            self.caption = caption(ledger);
            news += &format!("{}\n", self.caption);
        }
        if self.second != second {
            self.second = second;
            news += &format!("{second:>3} s");
            for Tenant { name, running, limit, .. } in &ledger.tenants {
                news += &format!("  {name} {running}/{limit}");
            }
            let sum = |of: fn(&Tenant) -> usize| count(ledger.tenants.iter().map(of).sum());
            news += &format!("  backlog {}  done {}\n", sum(Tenant::backlog), sum(|tenant| tenant.done));
        }
        news
    }
}

struct Table {
    has_color: bool,
    /// Lines of the last frame, which the next overwrites.
    height: usize,
    /// For each tenant and second, the most handlers that a frame showed.
    history: Vec<[usize; SECONDS]>,
}

impl Table {
    fn frame(&mut self, ledger: &Ledger, second: usize) -> String {
        for (history, tenant) in self.history.iter_mut().zip(&ledger.tenants) {
            if let Some(most) = history.get_mut(second) {
                *most = tenant.running.max(*most);
            }
        }
        let lines = self.lines(ledger, second);
        let rewind = "\x1b[A".repeat(std::mem::replace(&mut self.height, lines.len()));
        // Wrapping is off meanwhile, so that a narrow terminal does not change the height.
        format!("\x1b[?7l\r{rewind}{}\x1b[K\n\x1b[?7h", lines.join("\x1b[K\n"))
    }

    fn lines(&self, ledger: &Ledger, second: usize) -> Vec<String> {
        let clock = format!("running, {second} of {SECONDS} s");
        let heading = format!("  tenant    handlers  limit  {clock:<SECONDS$}  backlog   done  p50 wait");
        let mut lines =
            vec![String::new(), self.paint(BOLD, &caption(ledger)), String::new(), self.paint(DIM, &heading)];
        lines.extend(ledger.tenants.iter().enumerate().map(|(place, tenant)| self.tenant(place, tenant)));

        lines.extend([String::new(), self.paint(DIM, "  worker    slots     metrics")]);
        for (pid, worker) in &ledger.workers {
            let slots = self.dots(&worker.running, SLOTS);
            lines.push(format!("  {pid:<10}{slots}  http://{}/metrics", worker.metrics));
        }
        lines
    }

    fn tenant(&self, place: usize, tenant: &Tenant) -> String {
        let history: String = self.history[place].iter().map(|&most| BARS[most.min(RAISED_LIMIT)]).collect();
        format!(
            "  {}{}  {:>5}  {}{:>9}{:>7}{:>10}",
            self.paint(COLORS[place], &format!("{:<10}", tenant.name)),
            self.dots(&vec![place; tenant.running], tenant.limit),
            format!("{}/{}", tenant.running, tenant.limit),
            self.paint(COLORS[place], &history),
            count(tenant.backlog()),
            count(tenant.done),
            median(&tenant.waits),
        )
    }

    /// A dot in its tenant's color for each running handler, and a ring for each that there is room for.
    fn dots(&self, running: &[usize], room: usize) -> String {
        let taken: String = running.iter().map(|&place| self.paint(COLORS[place], "●")).collect();
        let free = self.paint(DIM, &"○".repeat(room.saturating_sub(running.len())));
        taken + &free + &" ".repeat(RAISED_LIMIT.saturating_sub(room.max(running.len())))
    }

    fn paint(&self, style: u8, text: &str) -> String {
        if self.has_color { format!("\x1b[{style}m{text}\x1b[0m") } else { text.to_owned() }
    }
}
