"""A study's folder: its files, its log and its migrations.

- New data comes in through `intake`, which matches a corrected file with the earlier versions of
  its domain, once, and gives the ids. `carrying` then takes the batches and the targets along.
- Ids are stored, never recomputed. A merge makes a new class around the old ones, and a split
  makes new ones inside the old.
- Equal work is found by comparing stored settings, so a default may change. A new parameter's
  default must mean what was done before.
- Adding a batch makes a new dataset, setup and members. Earlier targets keep their scores, so
  their files do not change. Their fitted models are deleted, and fitted again if they are needed.
- A member scores every target row, so it stands under any later labels. It is out of date when
  these differ from those that it saw.
- An audit's file is written before its line in the log, and only the line spends risk. So a lost
  file gives none back.
- state.json has a spare copy, and each member carries the split, so damage to one blocks nothing.
- An .npz file holds plain arrays and JSON, never a pickle. No user's text becomes a path.
- A study of a newer format is refused untouched, and so is an older one whose data, review or
  audit is damaged. A folder that cannot be written is read through a temporary copy.
"""
