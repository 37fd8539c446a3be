-- How many jobs of each queue could start now if there were slots. If it is not exact, there are at least so many.
create or replace view evenkeel.demand as
select n.name as queue, d.jobs, d.is_exact from evenkeel._queues_in_use() n, evenkeel._queue_demand(n.name, n.open) d;
