set terminal pngcairo size 900,480 font "sans,11" noenhanced
set output "bandwidths.png"
set border 3
set tics nomirror
set title "Head acceleration in a motorcycle crash"
set xlabel "ms after impact"
set ylabel "g"
set key bottom right
plot [0:60][-150:100] \
     "bandwidths.dat" index 1 using 1:($4 - 2 * $5):($4 + 2 * $5) with filledcurves lc "#d6e6f4" \
         title "two standard errors", \
     "" index 0 with points pt 7 ps 0.6 lc "gray45" notitle, \
     "" index 1 using 1:2 with lines lc "#e69f00" title "bandwidth 0.4: over-fits", \
     "" index 1 using 1:3 with lines lw 1.5 dt 2 lc "#009e73" title "bandwidth 8: under-fits", \
     "" index 1 using 1:4 with lines lw 2.5 lc "#0072b2" title "chosen by the library"
