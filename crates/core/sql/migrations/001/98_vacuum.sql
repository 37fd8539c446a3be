-- Every row of these tables dies soon, so vacuum must follow the rate of jobs, not the size of the
-- backlog, and must not be throttled. Truncating would lock out the claim.
do $$
declare
    churned regclass;
begin
    foreach churned in array array[
        'evenkeel._ready', 'evenkeel._running', 'evenkeel._scheduled', 'evenkeel._round', 'evenkeel._worker',
        'evenkeel._bucket', 'evenkeel._snooze', 'evenkeel._parked', 'evenkeel._sequence', 'evenkeel._note',
        'evenkeel._unique', 'evenkeel._deadline', 'evenkeel._completion'
    ]::regclass[] loop
        execute format(
            'alter table %s set (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000,
                autovacuum_vacuum_cost_delay = 0, vacuum_index_cleanup = on, vacuum_truncate = off)',
            churned);
    end loop;
end $$;
