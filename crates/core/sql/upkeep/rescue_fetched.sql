-- Takes back a batch of fetched jobs whose leases have run out, and returns how many.
create or replace function evenkeel._rescue_fetched(queue_ids int[]) returns int
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    jobs refcursor;
    lost_ids bigint[];
    rescued int;
begin
    open jobs no scroll for
        select lost.id, evenkeel._payload_bytes(lost.payload, lost.options)
        from unnest(queue_ids) q(id), lateral (
            select r.id, r.payload, r.options from evenkeel._running r
            where r.queue_id = q.id and r.expires_at < now
            order by r.expires_at limit 1000 for update skip locked
        ) lost;
    lost_ids := (evenkeel._fill_batch(jobs)).ids;
    if lost_ids = '{}' then
        return 0;
    end if;

    select (evenkeel._record_reports(
        array_agg(lost.id), array_agg(lost.claim), array_agg('lost'::text),
        array_agg('the job was fetched, and its lease ran out before it was completed or failed'::text), null
    )).recorded
    into rescued
    from evenkeel._running lost where lost.id = any(lost_ids);
    return rescued;
end $$;
call evenkeel._pin_plans('evenkeel._rescue_fetched');
