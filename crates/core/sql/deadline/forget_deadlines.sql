-- Forgets the deadlines of jobs that have just finished. Whatever could make this wait or fail is left to upkeep.
create or replace function evenkeel._forget_deadlines(job_ids bigint[]) returns void
language plpgsql as $$
begin
    delete from evenkeel._deadline spent
    where current_setting('transaction_isolation') = 'read committed'
        and spent.ctid = any(array(select d.ctid from evenkeel._deadline d where d.job_id = any(job_ids) for update skip locked));
end $$;
call evenkeel._pin_plans('evenkeel._forget_deadlines');
