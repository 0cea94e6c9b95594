set terminal pngcairo size 1100,460 font "sans,11" noenhanced
set output "noisy_line.png"
set border 3
set tics nomirror
set multiplot layout 1,2
set title "Descent turns toward the least-squares line"
set key left
plot "noisy_line.dat" index 0 using 1:2 with points pt 7 ps 0.7 lc "gray50" notitle, \
     "" index 0 using 1:3 with lines lw 5 lc "#e69f00" title "normal equations", \
     "" index 0 using 1:4 with lines dt 3 lc "#0072b2" title "1 step", \
     "" index 0 using 1:5 with lines dt 2 lc "#0072b2" title "4 steps", \
     "" index 0 using 1:6 with lines lc "#0072b2" title "converged"
set title "Mean squared error"
set xlabel "step"
plot [1:30] "noisy_line.dat" index 1 using ($0 + 1):1 with linespoints pt 7 ps 0.6 lc "#0072b2" notitle
unset multiplot
