-- Parts the debts of groups that may have room from those of groups that are still full, in one pass over their running
-- jobs. That costs a tenth of finding each group's standing, and with long jobs most stay full for many claims.
create or replace function evenkeel._sort_debts(
    queue_id int, debts evenkeel._debt[], out payable evenkeel._debt[], out waiting evenkeel._debt[]
)
language plpgsql as $$
declare
    group_keys text[] := array(select d.group_key from unnest(debts) d);
    running jsonb := (select r.counts from evenkeel._running_in(queue_id, group_keys) r);
begin
    select array_agg(d) filter (where ((running -> d.group_key)::int >= d.concurrency) is not true),
        array_agg(d) filter (where (running -> d.group_key)::int >= d.concurrency)
    into payable, waiting from unnest(debts) d;
end $$;
