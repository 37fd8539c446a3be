// pg-boss at its fastest documented settings: NOTIFY, and bursts of BATCH jobs a fetch.
// The protocol is in bench/README.md.
import { openSync, readFileSync, writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Job, PgBoss } from 'pg-boss';

interface Work {
  n: number;
  g: string;
  ms: number;
}

const QUEUE = 'bench';
const JOBS_IN_A_CALL = 10_000;

const [verb, url, logPath, slots, limit] = process.argv.slice(2);
if (url === undefined || logPath === undefined) {
  throw new Error('usage: contestant.ts load|trickle|work URL LOG [SLOTS LIMIT]');
}
const log = openSync(logPath, 'a');

function mark(what: 'Q' | 'S' | 'E' | 'X', job: Work): void {
  writeSync(log, `${what} ${job.n} ${job.g} ${process.hrtime.bigint()} ${process.pid}\n`);
}

function readJobs(): Work[] {
  const lines = readFileSync(0, 'utf8').split('\n').filter(Boolean);
  return lines.map((line) => {
    const [n, g, ms] = line.split(' ');
    if (g === undefined || ms === undefined) throw new Error(`"${line}" is not \`n group ms\``);
    return { n: Number(n), g, ms: Number(ms) };
  });
}

function groupOf(job: Work): { group?: { id: string } } {
  return job.g === '-' ? {} : { group: { id: job.g } };
}

async function handle({ data, signal }: Job<Work>): Promise<void> {
  mark('S', data);
  if (data.ms === 0) return;
  try {
    await sleep(data.ms, undefined, { signal });
  } catch (aborted) {
    mark('X', data);
    throw aborted;
  }
  mark('E', data);
}

async function load(boss: PgBoss): Promise<void> {
  const jobs = readJobs();
  for (let first = 0; first < jobs.length; first += JOBS_IN_A_CALL) {
    const batch = jobs.slice(first, first + JOBS_IN_A_CALL).map((job) => ({ data: job, ...groupOf(job) }));
    await boss.insert(QUEUE, batch);
  }
}

async function trickle(boss: PgBoss): Promise<void> {
  for (const job of readJobs()) {
    mark('Q', job);
    await boss.send(QUEUE, job, groupOf(job));
    await sleep(20);
  }
}

async function work(boss: PgBoss, slots: number, limit: number): Promise<void> {
  const batchSize = Math.min(Number(process.env.BATCH ?? 1), slots);
  const options = {
    batchSize,
    localConcurrency: Math.floor(slots / batchSize),
    pollingIntervalSeconds: 0.5,
    notifyPollingIntervalSeconds: 0.5,
    ...(batchSize > 1 && { burstWhenBatchFull: true }),
    ...(limit > 0 && { groupConcurrency: limit }),
  };
  await boss.work<Work>(QUEUE, options, async (jobs) => {
    await Promise.all(jobs.map(handle));
  });
}

const boss = new PgBoss({ connectionString: url, useListenNotify: true });
boss.on('error', console.error);
await boss.start();
await boss.createQueue(QUEUE, { notify: true });

if (verb === 'work') {
  await work(boss, Number(slots), Number(limit));
} else if (verb === 'load' || verb === 'trickle') {
  await (verb === 'load' ? load(boss) : trickle(boss));
  // A graceful stop would count against the time of a bulk load.
  process.exit(0);
} else {
  throw new Error(`unknown call: ${verb}`);
}
