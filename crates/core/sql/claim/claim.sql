-- The claim moves jobs from _ready to _running, under the queue's lock. Workers and fetches make the same one.
--
--   claim.sql             locks the queue, catches up on what happened outside the lock, and takes turns
--   admit.sql             how much more may start. This is the proof of every limit
--   read_mail.sql         jobs that have become ready or have ended, as they reach their groups' accounts
--   take_turns.sql        finds the next groups, and shares the slots out among them by time
--   start_jobs.sql        picks each group's jobs, and moves those that filter_picks.sql and admit_uses.sql let through
--   charge_accounts.sql   what a group owes in time, and the sleep of one that is held back
--   wait_in_line.sql      the flows that wait for a resource's key
--   form_batches.sql      the jobs that share a call, and so a place, with one that has started
--   join_pool.sql         claimers that serve different kinds
--   charge_rates.sql, read_notes.sql, lock_queue.sql

-- Of the `want` jobs, only `spare` may be of groups that already run on this worker, and `is_denied` says that this held a job back.
-- The status is 'jobs', 'empty', 'busy' or 'unleased', and `due_at` is when time alone may let another job start.
-- The caller ensures READ COMMITTED.
create or replace function evenkeel._claim_jobs(
    queue_id int, kinds text[], kinds_hash bigint, attempts_allowed int[], want int, spare int,
    worker_id bigint, call_number bigint, lease interval, group_slots int, batches jsonb default null,
    out status text, out claim bigint, out ids bigint[], out due_at timestamptz, out is_denied boolean
)
language plpgsql as $$
#variable_conflict use_variable
declare
    seen record;
    q evenkeel._queue;
    round evenkeel._round;
    claimer evenkeel._claimer;
    whole record;
    taken record;
    is_gated boolean;
    rate_room int;
    is_behind boolean := false;
begin
    -- Whoever takes back a worker's jobs takes its lock first, and so misses no claim in flight.
    if not evenkeel._lock_queue(queue_id) or not evenkeel._try_lock_worker(worker_id, shared => true) then
        status := 'busy';
        return;
    end if;

    select stored as q, (select r from evenkeel._round r where r.book = stored.book and r.kinds_hash = kinds_hash) as round,
        worker_id is null or exists (
            select from evenkeel._worker w
            where w.id = worker_id and not w.dead and w.expires_at > clock_timestamp() and w.abandoned_call < call_number
        ) as is_leased,
        (select true from evenkeel._note n where n.queue = stored.name limit 1) as has_notes,
        -- Every plan in this statement is set up for every claim, so what few claims need is left to functions.
        case when stored.mail_xids is null then (select true from evenkeel._mail m where m.queue = stored.name order by m.xid limit 1)
            else evenkeel._has_mail(stored) end as has_mail,
        -- Groups that are awake sort last.
        (select coalesce(a.wake_at, 'infinity') from evenkeel._account a
            where a.book = stored.book and a.vtime is not null and a.has_jobs order by a.wake_at limit 1) as wake_at,
        (select r.due_at from evenkeel._recheck r where r.queue_id = queue_id order by r.due_at limit 1) as recheck_at
    into seen from evenkeel._queue stored where stored.id = queue_id;
    if seen.is_leased is not true then
        status := 'unleased';
        return;
    end if;
    q := seen.q;
    round := seen.round;
    claim := evenkeel._next_claim_token();
    -- A fetch may name no kinds, and then serves those that are ready.
    if round.pool is null or worker_id is null then
        round := evenkeel._join_pool(q, kinds_hash, kinds);
        q := (select stored from evenkeel._queue stored where stored.id = queue_id);
    end if;
    if round.has_siblings then
        round.vtime := (select max(r.vtime) from evenkeel._round r where r.book = q.book and r.pool = round.pool);
    end if;
    claimer := row(claim, queue_id, q.era, q.book, kinds, attempts_allowed, kinds_hash, round.pool, round.is_partial or worker_id is null,
        worker_id, call_number, lease, group_slots, q.concurrency is not null, q.era_lasts_until > clock_timestamp() - interval '10 seconds',
        seen.wake_at is not null, seen.wake_at is not null and evenkeel._has_order(q.book), seen.has_mail is true, false, false, null, null, '{}', '{}', '{}', batches, 0, false);

    if seen.has_notes then
        select n.is_stuck, n.is_stuck or n.has_more, true, claimer.any_left_ring
        into claimer.is_contended, claimer.has_more, claimer.has_mail, claimer.has_order from evenkeel._read_notes(q.name) n;
        q := (select stored from evenkeel._queue stored where stored.id = queue_id);
        claimer.capped := q.concurrency is not null;
    end if;
    if seen.recheck_at <= clock_timestamp() then
        claimer := evenkeel._recheck_lines(claimer);
    end if;
    if claimer.has_mail or q.closed_pools is not null or round.behind_since is not null then
        is_behind := case when q.closed_pools is not null then evenkeel._empty_closed_pools(q) else false end;
        taken := evenkeel._read_mail(claimer, q);
        claimer := taken.claimer;
        is_behind := is_behind or taken.is_behind;
        if is_behind <> (round.behind_since is not null) then
            update evenkeel._round r set behind_since = case when is_behind then clock_timestamp() end where r.book = q.book and r.kinds_hash = kinds_hash;
        end if;
        -- Unread mail may be of a group whose turn it is, or of an urgent job. It is waited for, but for no more than a second.
        if is_behind then
            claimer.has_more := true;
            want := case when round.behind_since < clock_timestamp() - interval '1 second' then want else 0 end;
        end if;
    end if;
    if seen.wake_at <= clock_timestamp() then
        perform evenkeel._wake_due_groups(q.book);
        claimer.has_order := true;
    end if;

    is_gated := q.paused or claimer.capped or (q.rate).claims is not null;
    if is_gated then
        whole := evenkeel._admit_queue(q, clock_timestamp());
        if claimer.capped and not q.all_capped and whole.all_capped then
            update evenkeel._queue stored set all_capped = true where stored.id = queue_id;
        end if;
        if round.has_siblings and worker_id is not null and whole.room between 1 and want and evenkeel._yields_room(claimer, q.name) then
            whole.room := 0;
            due_at := clock_timestamp() + interval '50 ms';
        end if;
        want := least(want, whole.room);
        rate_room := whole.rate_room;
    end if;
    if want > 0 then
        taken := evenkeel._take_turns(claimer, q, round, want, spare, rate_room);
        claimer := taken.claimer;
        ids := taken.ids;
        is_denied := taken.is_denied;
    end if;
    if ids is not null and claim > pg_sequence_last_value('evenkeel._claim_token') then
        perform evenkeel._raise_claim_tokens();
    end if;
    if is_gated and not q.paused then
        due_at := least(due_at, evenkeel._charge_queue(q, coalesce(cardinality(ids), 0), rate_room));
        if round.has_siblings and worker_id is not null then
            perform evenkeel._ask_for_room(claimer, ids, whole.room);
        end if;
    end if;

    if claimer.has_more or claimer.has_mail then
        due_at := clock_timestamp();
    elsif claimer.has_order or claimer.has_alarms or claimer.resource_ids <> '{}' or seen.recheck_at is not null then
        due_at := least(due_at, evenkeel._next_wake(queue_id, q.book));
    elsif seen.wake_at < 'infinity' then
        due_at := least(due_at, seen.wake_at);
    end if;
    status := case
        when ids is not null then 'jobs'
        -- Mail and sleepers come in batches. A worker returns for the next when it is due, but a fetch must be told.
        when claimer.is_contended or (worker_id is null and due_at <= clock_timestamp()) then 'busy'
        else 'empty'
    end;
end $$;

-- A claim's token is the time in microseconds, or more. A sequence alone would repeat its numbers after a failover that
-- loses its latest values, and an old report could then hit a new claim. The clock alone may step back.
create or replace function evenkeel._next_claim_token() returns bigint
language sql as $$
    select greatest(nextval('evenkeel._claim_token'), evenkeel._epoch_micros(clock_timestamp()))
$$;

-- Keeps later tokens above those that the clock has given, for the next 100 ms, which no failover is quicker than. The lock keeps two
-- callers from moving the sequence back. This runs with its owner's rights, which `setval` needs.
create or replace function evenkeel._raise_claim_tokens() returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if pg_try_advisory_xact_lock(evenkeel.lock_class(), -4) then
        perform setval('evenkeel._claim_token', now.micros + 100000) from evenkeel._epoch_micros(clock_timestamp()) now(micros)
        where now.micros > pg_sequence_last_value('evenkeel._claim_token');
    end if;
end $$;
revoke execute on function evenkeel._raise_claim_tokens from public;
