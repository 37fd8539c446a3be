-- Has a job that was put back take its unique key in its new group. If another job holds the key there, or a producer's
-- open transaction is taking it, both jobs stay: a report may drop no job, and waits for no producer.
create or replace function evenkeel._move_key(was evenkeel._scheduled, job evenkeel._scheduled) returns void
language plpgsql set lock_timeout = '5ms' as $$
begin
    -- A key that outlasts the start is also kept where it was, to keep out the duplicates of a producer that gives no group.
    delete from evenkeel._unique spent
    where spent.ctid = any(array(
        select u.ctid from evenkeel._unique u
        where u.key = any((select * from evenkeel._scoped_keys(was.queue, was.kind, was.group_key, was.options))::bytea[])
            and u.job_id = job.id and u.held_until = 'started'
        for update skip locked));

    -- A period counts from the job's tick, or else from its enqueue.
    perform evenkeel._take_keys(scoped.keys, job.id, jsonb_build_object('tick_us', extract(epoch from job.created_at) * 1e6) || job.options)
    from evenkeel._scoped_keys(job.queue, job.kind, job.group_key, job.options) scoped;
exception when lock_not_available then
    null;
end $$;
