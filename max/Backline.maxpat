{
  "patcher": {
    "fileversion": 1,
    "appversion": {
      "major": 8,
      "minor": 6,
      "revision": 0,
      "architecture": "x64",
      "modernui": 1
    },
    "classnamespace": "box",
    "rect": [60.0, 100.0, 600.0, 480.0],
    "boxes": [
      {
        "box": {
          "id": "obj-1",
          "maxclass": "newobj",
          "numinlets": 1,
          "numoutlets": 1,
          "outlettype": [""],
          "patching_rect": [20.0, 55.0, 160.0, 22.0],
          "text": "udpreceive 7400 @defer 1",
          "varname": "receiver"
        }
      },
      {
        "box": {
          "id": "obj-2",
          "maxclass": "newobj",
          "numinlets": 5,
          "numoutlets": 5,
          "outlettype": ["", "", "", "", ""],
          "patching_rect": [20.0, 95.0, 320.0, 22.0],
          "text": "routepass /lofi/hello /lofi/apply /lofi/scan /lofi/more",
          "varname": "gate"
        }
      },
      {
        "box": {
          "id": "obj-3",
          "maxclass": "newobj",
          "numinlets": 1,
          "numoutlets": 1,
          "outlettype": [""],
          "patching_rect": [20.0, 140.0, 140.0, 22.0],
          "text": "v8 backline-bridge.js",
          "varname": "script"
        }
      },
      {
        "box": {
          "id": "obj-4",
          "maxclass": "newobj",
          "numinlets": 1,
          "numoutlets": 0,
          "patching_rect": [20.0, 180.0, 145.0, 22.0],
          "text": "udpsend 127.0.0.1 7401",
          "varname": "sender"
        }
      },
      {
        "box": {
          "id": "obj-5",
          "maxclass": "comment",
          "numinlets": 1,
          "numoutlets": 0,
          "patching_rect": [20.0, 18.0, 420.0, 20.0],
          "text": "Backline builds its devices below while this patch is open."
        }
      },
      {
        "box": {
          "id": "obj-6",
          "maxclass": "comment",
          "numinlets": 1,
          "numoutlets": 0,
          "patching_rect": [350.0, 90.0, 230.0, 47.0],
          "text": "Keep this. Without it, anyone on the network could send the script a compile message.",
          "linecount": 3
        }
      }
    ],
    "lines": [
      {
        "patchline": {
          "destination": ["obj-2", 0],
          "source": ["obj-1", 0]
        }
      },
      {
        "patchline": {
          "destination": ["obj-3", 0],
          "source": ["obj-2", 0]
        }
      },
      {
        "patchline": {
          "destination": ["obj-3", 0],
          "source": ["obj-2", 1]
        }
      },
      {
        "patchline": {
          "destination": ["obj-3", 0],
          "source": ["obj-2", 2]
        }
      },
      {
        "patchline": {
          "destination": ["obj-3", 0],
          "source": ["obj-2", 3]
        }
      },
      {
        "patchline": {
          "destination": ["obj-4", 0],
          "source": ["obj-3", 0]
        }
      }
    ]
  }
}
