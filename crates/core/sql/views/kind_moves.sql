-- The kinds whose jobs go to another queue than the one that their producers name.
create or replace view evenkeel.kind_moves as
select m.kind, m.queue as from_queue, m.to_queue from evenkeel._kind_move m;
