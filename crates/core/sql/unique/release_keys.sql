-- Forgets the unique keys of jobs that have just finished. This only tidies up, since a finished job holds no key, so
-- it leaves to the purge whatever could make it wait or fail.
create or replace function evenkeel._release_keys(job_ids bigint[]) returns void
language plpgsql as $$
begin
    delete from evenkeel._unique spent
    where current_setting('transaction_isolation') = 'read committed' and spent.ctid = any(array(
        select taken.ctid
        from evenkeel._finished j, evenkeel._scoped_keys(j.queue, j.kind, j.group_key, j.options) scoped, lateral (
            select u.ctid from evenkeel._unique u
            where u.key = any(scoped.keys) and u.job_id = j.id and u.held_until <> 'time'
            for update skip locked
        ) taken
        where j.id = any(job_ids) and j.options ? 'unique_key'));
end $$;
call evenkeel._pin_plans('evenkeel._release_keys');
