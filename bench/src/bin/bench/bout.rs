//! One contestant on one fresh database.

use std::{
    collections::HashMap,
    fs::File,
    io::{BufWriter, Write},
    ops::Range,
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::{
    contestant::sibling,
    database::Database,
    events::{Event, Tail, What},
    stats,
    workload::Turn,
};

/// Reading the log more often would take time from what is measured.
const READ_EVERY: Duration = Duration::from_millis(50);
/// How long a contestant has to get going.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_LOAD: Duration = Duration::from_secs(600);

/// A job's group (`-` for none), and the milliseconds that its handler sleeps.
pub(crate) type Job = (String, u64);

/// Killed on drop.
pub(crate) struct Process(pub(crate) Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(crate) struct Bout<'a> {
    turn: &'a Turn<'a>,
    /// Where the processes that start from now on connect.
    pub(crate) url: String,
    pub(crate) database: Database,
    processes: Vec<Process>,
    tail: Tail,
    next_job: usize,
    scratch: TempDir,
}

/// Gives its URL. The next bout drops it if its name begins with `bout`.
pub(crate) fn create_database(turn: &Turn, name: &str) -> Result<String> {
    let rig = turn.rig;
    rig.observer.run(&format!("create database {name}"))?;
    if turn.workload.counts_statements {
        rig.observer.run(&format!(
            "alter database {name} set compute_query_id = on;
             alter database {name} set pg_stat_statements.track = top;
             alter database {name} set pg_stat_statements.track_utility = on"
        ))?;
    }
    Ok(format!("postgres://postgres@127.0.0.1:{}/{name}", rig.postgres.port()))
}

impl<'a> Bout<'a> {
    /// Takes the place of the bout before it, which must have been dropped.
    pub(crate) fn new(turn: &'a Turn<'a>) -> Result<Self> {
        let rig = turn.rig;
        for old in rig.observer.rows("select datname::text from pg_database where datname like 'bout%'", &[])? {
            rig.observer.run(&format!("drop database {} with (force)", old.try_get::<_, &str>(0)?))?;
        }
        let url = create_database(turn, "bout")?;
        let database = Database::connect(&rig.waiter, &url)?;
        let scratch = TempDir::with_prefix("evenkeel-bench-")?;
        let tail = Tail::create(&scratch.path().join("events"))?;
        Ok(Self { turn, url, database, processes: Vec::new(), tail, next_job: 0, scratch })
    }

    /// Migrates, enqueues and settles. Gives the jobs' numbers.
    pub(crate) fn load(&mut self, jobs: impl IntoIterator<Item = Job>) -> Result<Range<usize>> {
        let (numbers, _) = self.send("load", jobs)?;
        self.settle()?;
        Ok(numbers)
    }

    /// Does now what the server would otherwise do in the middle of the measurement.
    pub(crate) fn settle(&self) -> Result<()> {
        self.database.run("vacuum analyze")?;
        self.database.run("checkpoint")
    }

    /// Runs `load` or `trickle` to its end. Gives the jobs' numbers, and how long the process took.
    pub(crate) fn send(&mut self, verb: &str, jobs: impl IntoIterator<Item = Job>) -> Result<(Range<usize>, Duration)> {
        let (first, input) = (self.next_job, self.path("jobs"));
        let mut file = BufWriter::new(File::create(&input)?);
        for (group, ms) in jobs {
            writeln!(file, "{} {group} {ms}", self.next_job)?;
            self.next_job += 1;
        }
        file.flush()?;

        let began = Instant::now();
        let mut process = self.spawn(self.contestant()?, verb, &[], File::open(input)?.into())?;
        let status = self.wait_for_exit(&mut process, LONGEST_LOAD)?;
        ensure!(status.success(), "{verb} ended with {status}");
        Ok((first..self.next_job, began.elapsed()))
    }

    /// Starts a worker process, and gives its id. A limit of 0 is none.
    pub(crate) fn work(&mut self, slots: usize, limit: usize) -> Result<u32> {
        self.keep(self.contestant()?, "work", &[slots, limit])
    }

    /// Starts a default worker with a group limit of 1, for which this variable names further installations.
    pub(crate) fn work_also(&mut self, variable: &str, others: &[String]) -> Result<u32> {
        let mut command = self.contestant()?;
        command.env(variable, others.join(" "));
        self.keep(command, "work", &[16, 1])
    }

    /// Starts the program `subject`, and gives its id.
    pub(crate) fn subject(&mut self, verb: &str, args: &[usize]) -> Result<u32> {
        self.keep(Command::new(sibling("subject")?), verb, args)
    }

    /// Runs the program `subject` to its end, with a call that prepares the database.
    pub(crate) fn set_up(&self, verb: &str, args: &[usize]) -> Result<()> {
        let mut process = self.spawn(Command::new(sibling("subject")?), verb, args, Stdio::null())?;
        let status = self.wait_for_exit(&mut process, LONGEST_LOAD)?;
        ensure!(status.success(), "{verb} ended with {status}");
        Ok(())
    }

    /// Shuts the processes down, so that they leave no job running, and forgets their events.
    pub(crate) fn stop(&mut self) -> Result<()> {
        for mut process in std::mem::take(&mut self.processes) {
            kill_process(Pid::from_child(&process.0), Signal::TERM)?;
            self.wait_for_exit(&mut process, PATIENCE)?;
        }
        self.tail.read().map(drop)
    }

    /// The events since the last call. Fails if a process has ended.
    pub(crate) fn events(&mut self) -> Result<Vec<Event>> {
        for process in &mut self.processes {
            if let Some(status) = process.0.try_wait()? {
                bail!("a process ended with {status}");
            }
        }
        self.tail.read()
    }

    /// Reads events until `count` of them are `what`, or `limit` has passed.
    pub(crate) fn watch(&mut self, what: What, count: usize, limit: Duration) -> Result<Vec<Event>> {
        let (began, mut events, mut seen) = (Instant::now(), Vec::new(), 0);
        while seen < count && began.elapsed() < limit {
            self.turn.rig.waiter.sleep(READ_EVERY)?;
            let new = self.events()?;
            seen += new.iter().filter(|event| event.what == what).count();
            events.extend(new);
        }
        Ok(events)
    }

    /// Like [`watch`](Self::watch), but too few events are a failure.
    pub(crate) fn require(&mut self, what: What, count: usize, limit: Duration) -> Result<Vec<Event>> {
        let events = self.watch(what, count, limit)?;
        let seen = events.iter().filter(|event| event.what == what).count();
        ensure!(seen >= count, "only {seen} of {count} jobs in {limit:?}");
        Ok(events)
    }

    /// Distinct jobs among `numbers` started a second, until `wanted` have or `limit` has passed since the first.
    pub(crate) fn rate(&mut self, numbers: Range<usize>, wanted: usize, limit: Duration) -> Result<f64> {
        let starts = self.starts(numbers, wanted, limit)?;
        stats::rate(starts, wanted, evenkeel_bench::now()).with_context(|| format!("no job started in {PATIENCE:?}"))
    }

    /// When each of the jobs that [`rate`](Self::rate) counts first started, in order.
    pub(crate) fn starts(&mut self, numbers: Range<usize>, wanted: usize, limit: Duration) -> Result<Vec<Duration>> {
        let mut starts = HashMap::new();
        let mut deadline = evenkeel_bench::now() + PATIENCE;
        while starts.len() < wanted && evenkeel_bench::now() < deadline {
            self.turn.rig.waiter.sleep(READ_EVERY)?;
            for event in self.events()? {
                if event.what == What::Started && numbers.contains(&event.job) {
                    if starts.is_empty() {
                        deadline = event.at + limit;
                    }
                    starts.entry(event.job).or_insert(event.at);
                }
            }
        }
        let mut starts: Vec<_> = starts.into_values().collect();
        starts.sort();
        Ok(starts)
    }

    /// Opens a transaction whose snapshot and id hold back vacuum until it is dropped.
    pub(crate) fn hold_snapshot(&self) -> Result<Database> {
        let holder = Database::connect(&self.turn.rig.waiter, &self.url)?;
        holder.run("begin isolation level repeatable read; select txid_current()")?;
        Ok(holder)
    }

    /// How many top-level statements that are `like` the pattern have run so far.
    pub(crate) fn statements(&self, like: &str) -> Result<f64> {
        self.turn.rig.observer.value(
            "select coalesce(sum(s.calls), 0)::float8 from pg_stat_statements s join pg_database d on d.oid = s.dbid
             where d.datname like 'bout%' and s.toplevel and s.query like $1",
            &[&like],
        )
    }

    /// Waits until this many of Evenkeel's workers have a lease and are past their start.
    pub(crate) fn await_idle_workers(&mut self, count: usize) -> Result<()> {
        let began = Instant::now();
        while self.database.value::<i64>("select count(*) from evenkeel._worker", &[])? < count as i64 {
            ensure!(began.elapsed() < PATIENCE, "{count} workers did not start in {PATIENCE:?}");
            self.turn.rig.waiter.sleep(READ_EVERY)?;
            self.events()?;
        }
        self.turn.rig.waiter.sleep(Duration::from_secs(2))
    }

    fn contestant(&self) -> Result<Command> {
        self.turn.contestant.command(self.turn.workload.pg_boss_batch)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn keep(&mut self, command: Command, verb: &str, args: &[usize]) -> Result<u32> {
        let process = self.spawn(command, verb, args, Stdio::null())?;
        let pid = process.0.id();
        self.processes.push(process);
        Ok(pid)
    }

    fn spawn(&self, mut command: Command, verb: &str, args: &[usize], input: Stdio) -> Result<Process> {
        let output = &self.turn.rig.output;
        command.args([verb, &self.url]).arg(self.path("events")).args(args.iter().map(usize::to_string));
        command.env_remove("LEASE_MS").stdin(input).stdout(output.try_clone()?).stderr(output.try_clone()?);
        Ok(Process(command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?))
    }

    fn wait_for_exit(&self, process: &mut Process, limit: Duration) -> Result<ExitStatus> {
        let began = Instant::now();
        loop {
            if let Some(status) = process.0.try_wait()? {
                return Ok(status);
            }
            ensure!(began.elapsed() < limit, "a process did not end in {limit:?}");
            self.turn.rig.waiter.sleep(Duration::from_millis(5))?;
        }
    }
}
