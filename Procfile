worker: duebell serve
