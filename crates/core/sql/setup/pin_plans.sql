-- Pins a function's query plans. No file here calls this: build.rs adds a call for each function that its rule picks.

-- Queue tables go from empty to millions of rows and back faster than statistics follow, and a plan
-- made for an empty table scans a full one. These settings leave the planner one choice: the index
-- that gives each query its order, in nested loops. What the function calls inherits them.
-- The lock timeout ends a call that its client has given up on, so that such calls do not pile up.
create or replace procedure evenkeel._pin_plans(entry regproc)
language plpgsql as $$
begin
    execute format(
        'alter function %s set plan_cache_mode = force_generic_plan set jit = off set lock_timeout = ''10s''
            set enable_seqscan = off set enable_bitmapscan = off set enable_sort = off
            set enable_hashjoin = off set enable_mergejoin = off set enable_memoize = off',
        entry);
end $$;
