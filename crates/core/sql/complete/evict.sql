-- Ends the connections whose open transactions have completed these jobs. Those of a role that the caller may
-- not signal are left to the idle timeout that _complete has set.
create or replace function evenkeel._evict(job_ids bigint[]) returns void
language plpgsql as $$
declare
    holder int;
begin
    for holder in
        select l.pid from pg_locks l
        where l.locktype = 'advisory' and l.classid = 'evenkeel._completion'::regclass and l.objsubid = 2
            and l.database = (select d.oid from pg_database d where d.datname = current_database())
            and l.objid = any(array(select evenkeel._completion_key(j.id)::oid from unnest(job_ids) j(id)))
    loop
        begin
            perform pg_terminate_backend(holder);
        exception when insufficient_privilege then
            null;
        end;
    end loop;
end $$;
