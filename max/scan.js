// Finds what was changed by hand, by comparing each box with its record.
//
// Records move on only when Backline says that it has logged the changes, so none can be lost.

var Scan = (function () {
    var unaccepted = {};

    // Scratch devices have a colon in their names. What is done to them changes nothing.
    function isScratch(name) {
        return name.indexOf(": ") >= 0;
    }

    function isFed(id, cords, inlet) {
        return Object.keys(cords).some(function (key) {
            return cords[key][2] === id && (inlet === undefined || cords[key][3] === inlet);
        });
    }

    // What a running patch does to the boxes that it feeds is no edit.
    function difference(id, was, now, cords) {
        var change = { id: id, attrs: {} };
        var isWordy = Boxes.WORDY[now["class"]] === true;
        var isDisplay = isWordy && isFed(id, cords, now["class"] === "message" ? 1 : undefined);
        if (!was || was["class"] !== now["class"]) change["class"] = now["class"];
        if (now.text !== null && (change["class"] || (was.text !== now.text && !isDisplay))) {
            change.text = now.text;
        }
        Object.keys(now.attrs).forEach(function (name) {
            var value = now.attrs[name];
            // The height of a box of text is Max's choice.
            var compared = /_rect$/.test(name) && (isWordy || now.text) ? 3 : value.length;
            var before = was ? was.attrs[name] : name === "presentation" ? [0] : [];
            if (!value.length) return;
            if (Boxes.alike(value.slice(0, compared), before.slice(0, compared))) return;
            if (name === "presentation_rect" && !now.attrs.presentation[0]) return;
            if (Boxes.GEOMETRY.indexOf(name) < 0 && isFed(id, cords)) return;
            change.attrs[name] = value.length === 1 ? value[0] : value;
        });
        var differs = "class" in change || "text" in change || Object.keys(change.attrs).length;
        return differs ? change : null;
    }

    function lookAgain(box, record) {
        return Boxes.look(box, record ? Object.keys(record.seen.attrs) : Boxes.GEOMETRY);
    }

    function missingFrom(these, those) {
        return Object.keys(these).filter(function (key) {
            return !(key in those);
        });
    }

    // Whether one box, or a cord of it, differs from its record.
    function hasDrifted(name, id) {
        var home = Boxes.device(name);
        if (!home || isScratch(name)) return false;
        var record = home.records["$" + id];
        var box = Boxes.find(home, id);
        if (!record || !box) return Boolean(record || box);
        var cords = Boxes.cordsOf(box, id);
        return Boolean(
            missingFrom(cords, record.cords).length || missingFrom(record.cords, cords).length ||
            difference(id, record.seen, lookAgain(box, record), cords)
        );
    }

    // An abstraction is a patcher too, but its contents belong to its own file.
    function holdsObjects(box, inside) {
        if (box.maxclass !== "patcher" || !box.subpatcher()) return false;
        var text = Boxes.textOf(box);
        var file = box.subpatcher().filepath;
        return text === null ? !file || file === inside.filepath : /^(p|patcher)(\s|$)/.test(text);
    }

    function freshName(box) {
        var kind = String(box.maxclass).replace(/[^a-z0-9]/gi, "") || "box";
        return kind + "_" + Math.random().toString(36).slice(2, 8);
    }

    // Every box is named before any is looked at, as cords are known by the names at their ends.
    function nameBoxes(work, inside, prefix, each, done) {
        var taken = {};
        var named = [];
        var box = inside.firstobject;
        work.push(function next() {
            if (box && box.valid) {
                var name = String(box.varname || "");
                if (!name || taken["$" + name] || /\/| -> |^\s|\s$/.test(name)) {
                    box.varname = name = freshName(box);
                }
                taken["$" + name] = true;
                named.push(each.bind(null, box, prefix + name, inside));
                box = box.nextobject;
                work.push(next);
                return;
            }
            done(!box);
            named.forEach(function (step) {
                work.push(step);
            });
        });
    }

    function scanDevice(work, name, wantsAll) {
        var home = Boxes.device(name);
        var found = { home: home, records: {}, isWhole: true };
        var edits = (found.edits = { boxes: [], gone: [], wired: [], cut: [] });
        var report = (found.report = { edits: edits, inherited: Boolean(home.inherited) });
        if (wantsAll) {
            report.revs = [];
            report.cords = [];
        }

        function walked(reachedTheEnd) {
            found.isWhole = found.isWhole && reachedTheEnd;
        }

        function visit(box, id, inside) {
            if (!box.valid) return walked(false);
            var record = home.records["$" + id];
            var now = lookAgain(box, record);
            var cords = Boxes.cordsOf(box, id);
            var change = difference(id, record && record.seen, now, cords);
            var was = record ? record.cords : {};
            var isNew = !record || (change && change["class"]);
            var holds = isNew ? holdsObjects(box, inside) : record.holds;
            var rev = record ? record.rev : null;
            found.records["$" + id] = { box: box, holds: holds, cords: cords, seen: now, rev: rev };
            if (change) edits.boxes.push(change);
            leaving(id, missingFrom(cords, was), cords, edits.wired);
            leaving(id, missingFrom(was, cords), was, edits.cut);
            if (holds) nameBoxes(work, box.subpatcher(), id + "/", visit, walked);
        }

        Object.keys(wantsAll ? home.records : {}).forEach(function (key) {
            var record = home.records[key];
            report.revs.push([key.slice(1), record.rev]);
            leaving(key.slice(1), Object.keys(record.cords), record.cords, report.cords);
        });
        nameBoxes(work, home.box.subpatcher(), "", visit, walked);
        return found;
    }

    function leaving(id, keys, cords, into) {
        keys.forEach(function (key) {
            if (cords[key][0] === id) into.push(cords[key]);
        });
    }

    // Adds its steps to `work`, and returns the function that gives the result once they have run.
    function start(work, wantsAll, isForBackline) {
        var scans = {};
        var names = Boxes.deviceNames().filter(Boxes.device);
        names.forEach(function (name) {
            if (!isScratch(name)) scans["$" + name] = scanDevice(work, name, wantsAll);
        });
        return function () {
            var result = { devices: [], scratch: names.filter(isScratch), edited: false };
            var isTorn = Object.keys(scans).some(function (key) {
                return !scans[key].isWhole || !scans[key].home.box.valid;
            });
            // A box was deleted under the walk, so the rest must not be taken for deleted too.
            if (isTorn) return { torn: true };
            Object.keys(scans).forEach(function (key) {
                var scan = scans[key];
                var edits = scan.edits;
                edits.gone = missingFrom(scan.home.records, scan.records).map(function (gone) {
                    return gone.slice(1);
                });
                var all = edits.boxes.concat(edits.gone, edits.wired, edits.cut);
                result.edited = result.edited || all.length > 0;
                scan.report.name = key.slice(1);
                result.devices.push(scan.report);
            });
            if (isForBackline) unaccepted = scans;
            return result;
        };
    }

    function accept(name, revs) {
        var scan = unaccepted["$" + name];
        delete unaccepted["$" + name];
        if (!scan) return;
        scan.home.records = scan.records;
        scan.home.inherited = false;
        revs.forEach(function (pair) {
            if (scan.records["$" + pair[0]]) scan.records["$" + pair[0]].rev = pair[1];
        });
    }

    return { accept: accept, hasDrifted: hasDrifted, start: start };
}());
