-- Deletes a batch of the rollups that are older than a week, and returns how many.
create or replace function evenkeel._purge_rollups(batch int) returns int
language plpgsql as $$
declare
    purged int;
begin
    delete from evenkeel._rollup r
    where r.ctid = any(array(
        select aged.ctid from evenkeel._rollup aged where aged.minute < statement_timestamp() - interval '168 hours'
        order by aged.minute limit batch for update skip locked));
    get diagnostics purged = row_count;
    return purged;
end $$;
call evenkeel._pin_plans('evenkeel._purge_rollups');
