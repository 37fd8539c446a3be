-- Ends those of these jobs that are scheduled or ready, and returns their ids. An error is recorded as a failure.
-- A job that is moving between tables can be missed.
create or replace function evenkeel._end_waiting(job_ids bigint[], final_state evenkeel._final_state, error text)
returns bigint[]
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    ended bigint[];
begin
    with scheduled as (
        delete from evenkeel._scheduled j where j.id = any(job_ids) returning j.*
    ), ready as (
        delete from evenkeel._ready j
        where j.ctid = any(array(select r.place from unnest(job_ids) named(id), evenkeel._ready_row(named.id) r))
        returning j.id, j.created_at, j.run_at, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.options, j.payload
    ), waiting as (
        select * from scheduled union all select * from ready
    ), failures as (
        insert into evenkeel._failure (job_id, claim, failed_at, attempt, error)
        select j.id, evenkeel._next_claim_token(), now, j.attempt, error from waiting j where error is not null
    ), finished as (
        insert into evenkeel._finished select null, now, j.*, final_state from waiting j
    )
    select array_agg(j.id) into ended from waiting j;

    if ended is not null then
        perform evenkeel._ended(ended);
    end if;
    return coalesce(ended, '{}');
end $$;
