-- Every queue that has jobs, or that a worker, a fetch or an operator has used. `lower_bounds` names the figures that are capped.
create or replace view evenkeel.queues as
select n.name collate "C" as name, info.*
from evenkeel._queues_in_use() n, evenkeel._queue_info(n.name, n) info;
